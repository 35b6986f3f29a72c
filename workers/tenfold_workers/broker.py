"""The Celery app. A message only wakes a slot of its pool: the database holds the work."""

import os
import socket
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import structlog
from celery import Celery

from tenfold.db.database import Database
from tenfold.db.deployment import Deployment
from tenfold.settings import Settings
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import DEFAULT_POOL
from tenfold.storage.store import Store

TASK = "tenfold.run_unit"
BROKER_TIMEOUT_SECONDS = 2
# Celery's default checks nothing. Options in the URL replace these, over redis-py's safe defaults.
VERIFIED = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
# A primary that vanishes closes nothing, and the system's default would wait two hours for it.
KEEPALIVE = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 25_000}
log = structlog.get_logger()


def queue_of(pool: str) -> str:
    return "tenfold" if pool == DEFAULT_POOL else f"tenfold.{pool}"


class BrokerUnusable(TenfoldError):
    def __init__(self, detail: str) -> None:
        super().__init__("broker_unavailable", detail, status=503)


class Broker:
    def __init__(self, settings: Settings) -> None:
        url = settings.broker_url.get_secret_value() if settings.broker_url else None
        self._is_redis = url is not None
        redis_options = {
            "socket_timeout": BROKER_TIMEOUT_SECONDS,
            "socket_connect_timeout": BROKER_TIMEOUT_SECONDS,
            "socket_keepalive": True,
            "socket_keepalive_options": {
                getattr(socket, name): n for name, n in KEEPALIVE.items() if hasattr(socket, name)
            },
            "max_retries": 0,
            # An acknowledgement that fails while Redis is down would hold its slot for ever.
            # Kept in the worker it cannot fail, and a lost message loses no work.
            "ack_emulation": False,
        }
        # They are meant for another program, and Celery would put them before any setting.
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]
        self.app = Celery("tenfold", set_as_current=False, fixups=[])
        self.app.conf.update(
            broker_url=url or "memory://localhost",
            broker_transport=None if url else "tenfold_workers.memory_transport:Transport",
            broker_transport_options=redis_options if url else {},
            broker_use_ssl=VERIFIED if url and url.startswith("rediss:") else None,
            broker_channel_error_retry=True,  # Which is how a replica refuses.
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            task_default_queue="tenfold",
            task_publish_retry=False,
            task_ignore_result=True,
            task_acks_late=True,
            accept_content=["json"],
            worker_prefetch_multiplier=1,
            worker_enable_prefetch_count_reduction=False,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )

    def publish(self, pools: Sequence[str]) -> None:
        try:
            with self._producer() as producer:
                for queue in map(queue_of, pools):
                    self.app.send_task(TASK, queue=queue, producer=producer, ignore_result=True)
        except Exception as error:  # Whatever it was, idle workers will find the units anyway.
            log.warning("broker_unreachable", error=type(error).__name__)

    @contextmanager
    def _producer(self) -> Iterator[Any]:
        with self.app.producer_or_acquire() as producer:
            try:
                yield producer
            except Exception as error:
                from redis import ResponseError  # Slow to load, and the embedded set-up needs none.

                # After a failover, these connections lead to a replica.
                if isinstance(error, ResponseError):
                    producer.channel.pool.disconnect()
                raise

    @contextmanager
    def redis(self) -> Iterator[Any]:
        """A client on a new connection, to a server that takes writes, as a replica does not."""
        try:
            with self.app.connection_for_write() as connection:
                client = connection.ensure_connection(max_retries=0).default_channel.client
                client.delete("tenfold:nothing")
                yield client
        except Exception as error:
            raise BrokerUnusable(f"Redis cannot be used: {error}") from error

    def is_reachable(self) -> bool:
        with suppress(BrokerUnusable), self.redis() if self._is_redis else nullcontext():
            return True
        return False


def connect(settings: Settings, connections: int = 10) -> tuple[Deployment, Broker]:
    broker = Broker(settings)
    database = Database(settings, connections)
    return Deployment(settings, database, Store(settings), broker.publish), broker
