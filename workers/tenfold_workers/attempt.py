"""One attempt at one unit: from its claim to its commit."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event
from time import monotonic
from typing import Any, TypeVar

import structlog

from tenfold.automation import series
from tenfold.automation.gates.references import read_evidence
from tenfold.db.database import OUTAGES
from tenfold.db.deployment import Deployment
from tenfold.execution.messages import Claim, JobRef
from tenfold.jobs import commits
from tenfold.queue import leases
from tenfold.queue.outputs import outputs_and_errors, reusable
from tenfold.queue.retries import DATABASE_REFUSED, SHUTDOWN, RetryCause
from tenfold.spec.problem import TenfoldError
from tenfold_workers.fit_process import FitProcess, Interrupted

# Each renewal is also how a cancel is noticed.
RENEW_SECONDS = 0.3
MOST_REFUSALS = 4
# In a series so busy that its reference keeps changing, the last of these verdicts stands.
MOST_VERDICTS = 3
STORE_FAULTS = ("store_unavailable", "store_file_missing")
Answer = TypeVar("Answer")
log = structlog.get_logger()


@dataclass
class Attempt:
    deployment: Deployment
    order: Claim
    process: FitProcess
    aborting: Event
    renewed_at: float = field(default_factory=monotonic)

    def run(self) -> None:
        try:
            self._carry_out()
        except Interrupted as interruption:
            if setback := SHUTDOWN if self.aborting.is_set() else interruption.setback:
                self._give_back(setback)
        except TenfoldError as error:
            problem = error.problem
            if problem.code in STORE_FAULTS or problem.status == 503:
                self._give_back(RetryCause(problem.code, problem.detail, strikes=1, back_off=True))
            else:
                self._persist(commits.commit_error, self.order, problem)
        except Exception:
            log.exception("unit_failed")
            detail = "Tenfold itself failed here. The worker's log has the cause, by job id."
            problem = TenfoldError("internal_error", detail, status=500).problem
            self._persist(commits.commit_error, self.order, problem)

    def _carry_out(self) -> None:
        order = self.order
        if order.kind == "prepare":
            self._prepare()
        elif order.kind == "run":
            self._persist(commits.commit_folds, order, self._step("run", order))
        else:
            self._finish()

    def _finish(self) -> None:
        order = self.order
        outputs, errors = self._persist(outputs_and_errors, order.job.seq)
        outcome = self._step("finish", order, outputs, errors)
        if "gate" in order.job.request and not errors:
            # Meanwhile another job of the series may pass, or the reference be deleted.
            for _ in range(MOST_VERDICTS):
                evidence = self._persist(read_evidence, order.job)
                outcome.gate = self._step("judge", order.job, outcome, outputs, evidence)
                if self._persist(commits.commit_outcome, order, outcome, evidence):
                    return
        self._persist(commits.commit_outcome, order, outcome)

    def _prepare(self) -> None:
        order = self.order
        job: JobRef | None = order.job
        if order.job.snapshot is None:
            job = self._persist(commits.commit_snapshot, order, self._step("snapshot", job))
        if job is not None:
            prepared = self._step("prepare", self._persist(series.with_precedent, job))
            lanes = self._step("plan", order, prepared, self._persist(reusable, prepared))
            self._persist(commits.commit_plan, order, prepared, lanes)

    def _step(self, step: str, *arguments: object) -> Any:
        settings = self.deployment.settings
        seconds = settings.fold_timeout_seconds
        if step != "run":
            seconds += settings.source_timeout_seconds
        return self.process.call(step, *arguments, seconds=seconds, wanted=self._still_wanted)

    def _still_wanted(self) -> bool:
        if monotonic() - self.renewed_at > RENEW_SECONDS:
            self.renewed_at = monotonic()
            with suppress(*OUTAGES):
                return leases.renew(self.deployment, self.order)
        return not self.aborting.is_set()

    def _give_back(self, setback: RetryCause) -> None:
        log.warning("unit_interrupted", code=setback.code, cause=setback.cause)
        self._persist(leases.give_back, self.order, setback)

    def _persist(self, action: Callable[..., Answer], *arguments: object) -> Answer:
        """Wait out a database outage, so that finished folds are not done again."""
        refusals = 0
        while refusals < MOST_REFUSALS:
            try:
                return action(self.deployment, *arguments)
            except OUTAGES as error:
                log.warning(
                    "database_unreachable", error=type(getattr(error, "orig", error)).__name__
                )
            with suppress(*OUTAGES):
                self.deployment.database.ping()
                refusals += 1  # It is up, so waiting may never help.
            if self.aborting.wait(0.5):
                raise Interrupted(None)
        raise Interrupted(DATABASE_REFUSED)
