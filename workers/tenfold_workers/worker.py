"""A Celery worker whose slots each supervise one fit process.

A message wakes a slot, which then takes units from the database until none is left for it.
"""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from queue import Empty, LifoQueue
from threading import Event, Lock, Thread
from typing import Self

import structlog
from celery.app.trace import setup_worker_optimizations
from celery.worker import state

from tenfold.db.database import OUTAGES
from tenfold.db.deployment import Deployment
from tenfold.evaluation.estimators.installed import installation
from tenfold.machine import usable_cores
from tenfold.queue.last_unit import claim_last_unit
from tenfold.queue.leases import claim_next
from tenfold.queue.work import Claim
from tenfold.queue.workers import WorkerInfo, report_alive
from tenfold.spec.installation import Installation
from tenfold.spec.request import DEFAULT_POOL
from tenfold_workers import steps
from tenfold_workers.attempt import Attempt
from tenfold_workers.broker import TASK, Broker, queue_of
from tenfold_workers.broker_health import BrokerWatch
from tenfold_workers.fit_process import FitProcess, Interrupted
from tenfold_workers.periodic import every
from tenfold_workers.spare_process import SpareProcess

HEARTBEAT_SECONDS = 1
# For work whose message was lost, or went to a worker that does not match it.
LOOK_SECONDS = 0.25
LOAD_SECONDS = 300
SLOW_READS_A_SLOT = 2
log = structlog.get_logger()


class Worker:
    def __init__(self, deployment: Deployment, broker: Broker, slots: int) -> None:
        self._deployment = replace(deployment, takes_one=True)
        self._broker = broker
        self._watch = BrokerWatch(deployment, broker)
        self._slots = slots
        # Last in, first out: the process that prepared a job already has it open.
        self._idle = LifoQueue[FitProcess]()
        self._slow_readers: set[FitProcess] = set()
        self._spare, self._spare_in_use = SpareProcess(deployment.settings, slots), Lock()
        # With fewer slots than cores, the operator wants the other cores left alone.
        self._fills_cores = 1 < usable_cores() <= slots
        self._draining = Event()
        self.aborting = Event()
        """Set it to stop running fits and hand their units back."""

    def __enter__(self) -> Self:
        settings, is_embedded = self._deployment.settings, self._deployment.database.is_embedded
        # The only worker has nobody to leave a job to, so it saves the time of loading everything.
        installed = installation() if is_embedded else self._loaded_installation()
        self._info = WorkerInfo(
            DEFAULT_POOL if is_embedded else settings.pool, self._slots, installed
        )
        for _ in range(self._slots):
            process = FitProcess(settings, self._slots)
            process.start()
            self._idle.put(process)
        self._report_alive()
        self._heartbeat = every(HEARTBEAT_SECONDS, self._report_alive, until=self._draining)
        every(LOOK_SECONDS, self._look_for_work, until=self._draining)
        app = self._broker.app
        app.task(name=TASK, shared=False)(self._wake)
        setup_worker_optimizations(app)  # Or the pool's threads look for the task in another app.
        self._celery = app.WorkController(
            pool="threads",
            concurrency=self._slots,
            queues=[queue_of(self._info.pool)],
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        self._consumer = Thread(target=self._celery.start, daemon=True)
        self._consumer.start()
        log.info("worker_started", slots=self._slots, pool=self._info.pool)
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
            report_alive(self._deployment.database, self._info, seconds=0)
        for process in [self._idle.get() for _ in range(self._slots)]:
            process.stop()
        with self._spare_in_use:
            self._spare.stop()
        while self._slow_readers:
            time.sleep(0.05)
        log.info("worker_stopped")

    def _loaded_installation(self) -> Installation:
        process = FitProcess(self._deployment.settings, self._slots)
        try:
            found = process.call(steps.Describe(), LOAD_SECONDS, lambda: True)
        except Interrupted:
            found = installation()
            reason = "Loading this worker's boosters and plugins crashed or hung."
            found.names, found.unavailable = [], dict.fromkeys(found.names, reason)
        finally:
            process.stop()
        for name, reason in found.unavailable.items():
            log.warning("cannot_load", name=name, reason=reason)
        return found

    def _report_alive(self) -> None:
        seconds = max(self._deployment.settings.lease_seconds, 3 * HEARTBEAT_SECONDS)
        report_alive(self._deployment.database, self._info, seconds, self._watch.is_healthy())

    def _wake(self, *_: object) -> None:
        """A message of an earlier release has an argument."""
        with suppress(Empty):
            process = self._idle.get(timeout=LOOK_SECONDS)
            if claim := self._claim_for(process):
                self._work(claim, process)

    def _look_for_work(self) -> None:
        with suppress(Empty):
            while claim := self._claim_for(process := self._idle.get_nowait()):
                Thread(target=self._work, args=(claim, process), daemon=True).start()

    def _takes_work(self) -> bool:
        return not self._draining.is_set() and not self.aborting.is_set()

    def _claim_for(self, process: FitProcess) -> Claim | None:
        """With nothing to do, the process goes back among the idle."""
        claim, may_read = None, len(self._slow_readers) < SLOW_READS_A_SLOT * self._slots
        try:
            if self._takes_work():
                claim = claim_next(self._deployment, self._info, may_read)
        except OUTAGES as error:
            log.warning("claim_postponed", error=type(error).__name__)
        finally:
            if claim is None:
                self._idle.put(process)
        return claim

    def _work(self, claim: Claim | None, process: FitProcess) -> None:
        while claim is not None:
            self._attempt(claim, process)
            if process in self._slow_readers:
                process.stop()
                self._slow_readers.remove(process)
                return
            claim = self._claim_for(process)

    def _leave_slot(self, process: FitProcess) -> None:
        """Its read goes on, and a new process takes its slot."""
        if process not in self._slow_readers:
            self._slow_readers.add(process)
            self._idle.put(FitProcess(self._deployment.settings, self._slots))

    def _offer_spare(self, running: Claim) -> None:
        if self._fills_cores:
            with suppress(RuntimeError):  # At the limit of threads, `running` must not fail.
                Thread(target=self._work_on_spare, args=(running,), daemon=True).start()

    def _work_on_spare(self, running: Claim) -> None:
        if not self._spare_in_use.acquire(blocking=False):
            return
        try:
            with suppress(*OUTAGES):
                may_start = self._takes_work() and self._spare.has_room()
                if may_start and (last := claim_last_unit(self._deployment, running, self._slots)):
                    self._attempt(last, self._spare)
                    self._look_for_work()  # Its commit woke no slot for the unit that follows.
        finally:
            self._spare_in_use.release()

    def _attempt(self, claim: Claim, process: FitProcess) -> None:
        """Whatever goes wrong, the unit stays in the database, where the sweeper will find it."""
        versions = self._info.installation.versions
        hooks = partial(self._leave_slot, process), partial(self._offer_spare, claim)
        with structlog.contextvars.bound_contextvars(job_id=claim.job.id, unit=claim.unit):
            try:
                Attempt(self._deployment, claim, process, self.aborting, versions, *hooks).run()
            except (*OUTAGES, Interrupted) as error:
                log.warning("unit_postponed", error=type(error).__name__)
            except Exception:
                log.exception("unit_failed")
            else:
                log.info(
                    "unit_ended",
                    kind=claim.kind,
                    attempt=claim.attempt,
                    folds=claim.work and claim.work.size,
                    seconds=round(claim.seconds_held, 4),
                )
