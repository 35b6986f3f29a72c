"""Starting the parts of a deployment in this process, and stopping them."""

import gc
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from threading import Event
from time import sleep

from filelock import FileLock, Timeout

from tenfold.queue.workers import forget_workers
from tenfold.settings import Settings
from tenfold.spec.problem import TenfoldError
from tenfold_migrations import migrate, require_current
from tenfold_workers.broker import connect
from tenfold_workers.broker_health import MARK_SECONDS, mark_broker
from tenfold_workers.periodic import every, start_periodic_tasks
from tenfold_workers.worker import Worker

API_CONNECTIONS = 20


@dataclass
class Running:
    url: str | None = None
    worker: Worker | None = None

    def until_signalled(self) -> None:
        """SIGTERM lets running folds finish. Ctrl-C, or a second signal, hands them back."""
        received: list[int] = []

        def note(number: int, _: object) -> None:
            if self.worker and (received or number == signal.SIGINT):
                self.worker.aborting.set()
            received.append(number)

        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, note)
        while not received:
            sleep(0.05)
            if self.worker and not self.worker.is_consuming():
                detail = "The Celery consumer stopped. The log has the cause."
                raise TenfoldError("worker_stopped", detail, status=500)


@contextmanager
def running(
    settings: Settings, address: tuple[str, int] | None, slots: int, migrating: bool = False
) -> Iterator[Running]:
    """The API where there is an address, and a worker where there are slots."""
    deployment, broker = connect(settings, (API_CONNECTIONS if address else 2) + slots)
    parts = Running()
    with ExitStack() as stack:
        stack.callback(deployment.database.engine.dispose)
        if deployment.database.is_embedded:
            stack.enter_context(_sole_use(settings))
        (migrate if migrating else require_current)(deployment.database)
        if deployment.database.is_embedded:
            forget_workers(deployment.database)
        with suppress(TenfoldError):  # Jobs are accepted while the store is away.
            deployment.store.create()
        api = None
        if address:
            # Imported here, so that a worker's own process never loads the numerical libraries.
            from tenfold_service.server import Server

            api = Server(deployment, broker, *address)
        if slots:
            parts.worker = stack.enter_context(Worker(deployment, broker, slots))
        stopping = Event()
        stack.callback(stopping.set)
        start_periodic_tasks(deployment, stopping)
        if api and settings.broker_url:
            with suppress(TenfoldError):
                mark_broker(deployment, broker)
            every(MARK_SECONDS, lambda: mark_broker(deployment, broker), stopping)
        gc.freeze()  # A full collection over these libraries would hold up every poll and commit.
        if api:
            parts.url = stack.enter_context(api.serving())
        yield parts


@contextmanager
def _sole_use(settings: Settings) -> Iterator[None]:
    try:
        held = FileLock(settings.home / "serve.lock").acquire(timeout=1)
    except Timeout:
        detail = f"Another Tenfold is serving {settings.home}. Stop it, or set TENFOLD_HOME."
        raise TenfoldError("home_in_use", detail, status=409) from None
    with held:
        yield
