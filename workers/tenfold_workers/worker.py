"""A Celery worker whose threads each supervise one fit process."""

from contextlib import suppress
from queue import LifoQueue
from threading import Event, Thread
from time import monotonic
from typing import Self

import structlog
from celery.app.trace import setup_worker_optimizations
from celery.worker import state

from tenfold.db.database import OUTAGES
from tenfold.db.deployment import Deployment
from tenfold.queue.leases import claim_unit
from tenfold.queue.workers import new_worker_id, report_alive
from tenfold_workers.attempt import Attempt
from tenfold_workers.broker import TASK, Broker
from tenfold_workers.fit_process import FitProcess, Interrupted
from tenfold_workers.periodic import every

HEARTBEAT_SECONDS = 1
log = structlog.get_logger()


class Worker:
    def __init__(self, deployment: Deployment, broker: Broker, slots: int) -> None:
        self._deployment = deployment
        self._broker = broker
        self._slots = slots
        self._id = new_worker_id()
        # Last in, first out: the process that prepared a job already has it open.
        self._idle = LifoQueue[FitProcess]()
        self._draining = Event()
        self.aborting = Event()
        """Set it to stop running fits and hand their units back."""

    def __enter__(self) -> Self:
        for _ in range(self._slots):
            process = FitProcess(self._deployment.settings, self._slots)
            process.start()
            self._idle.put(process)
        self._report_alive()
        self._heartbeat = every(HEARTBEAT_SECONDS, self._report_alive, until=self._draining)
        app = self._broker.app
        app.task(name=TASK, shared=False)(self._run_unit)
        setup_worker_optimizations(app)  # Or the pool's threads look for the task in another app.
        self._celery = app.WorkController(
            pool="threads",
            concurrency=self._slots,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        self._consumer = Thread(target=self._celery.start, daemon=True)
        self._consumer.start()
        log.info("worker_started", slots=self._slots)
        return self

    def is_consuming(self) -> bool:
        return self._consumer.is_alive()

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        """Take no more units, and return once the running ones are committed or handed back."""
        if error is not None:
            self.aborting.set()
        self._draining.set()
        state.should_stop = 0
        self._heartbeat.join()
        with suppress(*OUTAGES):
            report_alive(self._deployment.database, self._id, self._slots, seconds=0)
        for process in [self._idle.get() for _ in range(self._slots)]:
            process.stop()
            self._idle.put(process)  # A late message must not wait for one for ever.
        log.info("worker_stopped")

    def _report_alive(self) -> None:
        seconds = max(self._deployment.settings.lease_seconds, 3 * HEARTBEAT_SECONDS)
        report_alive(self._deployment.database, self._id, self._slots, seconds)

    def _run_unit(self, unit: int) -> None:
        """Whatever goes wrong, the unit stays in the database, where the sweeper will find it."""
        process = self._idle.get()
        try:
            if not self._draining.is_set():
                self._attempt(unit, process)
        except (*OUTAGES, Interrupted) as error:
            log.warning("unit_postponed", unit=unit, error=type(error).__name__)
        finally:
            self._idle.put(process)

    def _attempt(self, unit: int, process: FitProcess) -> None:
        if (claim := claim_unit(self._deployment, unit, self._slots)) is None:
            return
        started = monotonic()
        with structlog.contextvars.bound_contextvars(job_id=claim.job.id, unit=unit):
            Attempt(self._deployment, claim, process, self.aborting).run()
            log.info(
                "unit_ended",
                kind=claim.kind,
                attempt=claim.attempt,
                folds=claim.work and claim.work.size,
                seconds=round(monotonic() - started, 4),
            )
