"""Serving the API from a thread, so that the main one is free for signals."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from threading import Thread

import structlog
import uvicorn

from tenfold.db.deployment import Deployment
from tenfold.spec.problem import TenfoldError
from tenfold_service.api.access import is_loopback, needs_key
from tenfold_service.api.connections import guarded_protocol
from tenfold_service.api.context import Service
from tenfold_service.api.prefix import under_prefix
from tenfold_service.app import create_app
from tenfold_workers.broker import Broker
from tenfold_workers.spawning import COMMON_MODELS

# For requests under way when the API stops.
GRACE_SECONDS = 8
log = structlog.get_logger()


class Server:
    def __init__(self, deployment: Deployment, broker: Broker, host: str, port: int) -> None:
        if not is_loopback(host) and not needs_key(deployment):
            detail = (
                f"Serving on {host} with no key would let anyone in. "
                "Run `tenfold keys create` first, or set TENFOLD_API_KEY."
            )
            raise TenfoldError("key_required", detail)
        for module in COMMON_MODELS:  # Or the first submission would wait for them.
            import_module(module)
        app = create_app()
        app.state.service = self._service = Service(deployment, broker)
        config = uvicorn.Config(
            under_prefix(app, deployment.settings.path_prefix),
            http=guarded_protocol(deployment.settings.transfer_timeout_seconds),
            log_config=None,
            access_log=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=GRACE_SECONDS + 2,
        )
        self._server = uvicorn.Server(config)
        self._host = f"[{host}]" if ":" in host else host
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            detail = f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port."
            raise TenfoldError("address_unavailable", detail, status=500) from None

    @contextmanager
    def serving(self) -> Iterator[str]:
        url = f"http://{self._host}:{self._socket.getsockname()[1]}"
        thread = Thread(target=self._server.run, args=([self._socket],), daemon=True)
        thread.start()
        Thread(target=self._service.long_polls.watch, daemon=True).start()
        log.info("listening", url=url)
        try:
            yield url
        finally:
            self._service.long_polls.close()
            self._server.should_exit = True
            thread.join(GRACE_SECONDS)
            # A thread that waits for one cannot be cancelled. This way, its caller gets a 503.
            self._service.table_processes.close()
            thread.join()
