"""One attempt at one unit: from its claim to its commit."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from threading import Event
from time import monotonic
from typing import Concatenate, ParamSpec, TypeVar

import structlog

from tenfold.automation.gates.references import read_evidence
from tenfold.automation.series import read_precedent
from tenfold.db.database import OUTAGES
from tenfold.db.deployment import Deployment
from tenfold.db.outputs import read_stored_runs
from tenfold.evaluation.estimators.installed import check_unchanged
from tenfold.execution.messages import NewRun, Prepared, UnitOutput
from tenfold.jobs import commits
from tenfold.jobs.reuse import reusable
from tenfold.queue import leases
from tenfold.queue.retries import DATABASE_REFUSED, SHUTDOWN, RetryCause
from tenfold.queue.work import Claim
from tenfold.spec.dataset import Snapshot
from tenfold.spec.job import Outcome
from tenfold.spec.problem import TenfoldError
from tenfold.storage.job_ref import JobRef, StoredRuns
from tenfold_workers import steps
from tenfold_workers.fit_process import FitProcess, Interrupted

# Each renewal is also how a cancel is noticed.
RENEW_SECONDS = 0.3
MOST_REFUSALS = 4
SLOW_READ_SECONDS = 1
READ_FAULTS = {
    "fit_crashed": ("unreadable_file", "The file crashed its reader, so it is probably damaged."),
    "fold_timeout": ("unreadable_file", "Reading it ran past TENFOLD_READ_TIMEOUT_SECONDS."),
}
# In a series so busy that its reference keeps changing, the last of these verdicts stands.
MOST_VERDICTS = 3
Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
log = structlog.get_logger()


@dataclass
class Attempt:
    deployment: Deployment
    claim: Claim
    process: FitProcess
    aborting: Event
    reported: Mapping[str, str] | None = None
    """The versions that its worker has reported."""
    leave_slot: Callable[[], None] = lambda: None
    """Called while a source is slow, so that the worker can run another unit meanwhile."""
    on_long_run: Callable[[], None] = lambda: None
    """Called once, if its folds are still running when they are first looked at."""
    renewed_at: float = field(default_factory=monotonic)

    def run(self) -> None:
        try:
            self._carry_out()
        except Interrupted as interruption:
            if cause := SHUTDOWN if self.aborting.is_set() else interruption.cause:
                self._give_back(cause)
        except TenfoldError as error:
            problem = error.problem
            if error.is_transient:
                self._give_back(RetryCause(problem.code, problem.detail, cost=1, back_off=True))
            else:
                self._persist(commits.commit_error, self.claim, problem)
        except Exception:
            log.exception("unit_failed")
            detail = "Tenfold itself failed here. The worker's log has the cause, by job id."
            problem = TenfoldError("internal_error", detail, status=500).problem
            self._persist(commits.commit_error, self.claim, problem)

    def _carry_out(self) -> None:
        claim = self.claim
        if claim.kind == "prepare":
            self._prepare()
        elif claim.kind == "run":
            self._persist(commits.commit_folds, claim, self._run_folds())
        else:
            stored = self._persist(read_stored_runs, claim.job.seq)
            following = self._step(steps.Advance(claim.job, stored, claim.out_of_time))
            if isinstance(following, Outcome):
                self._end(following, stored)
            else:
                self._start(claim.job, following)

    def _run_folds(self) -> UnitOutput:
        tell_once = cache(self.on_long_run)

        def still_wanted() -> bool:
            tell_once()
            return self._still_wanted()

        seconds = self.deployment.settings.fold_timeout_seconds
        return self.process.call(steps.RunUnit(self.claim), seconds, still_wanted)

    def _prepare(self) -> None:
        job: JobRef | None = self.claim.job
        if self.claim.job.snapshot is None:
            job = self._persist(commits.commit_snapshot, self.claim, self._read_source())
        if job is None:
            return
        if self.claim.versions is None:
            prepared = self._step(steps.Prepare(job, self._persist(read_precedent, job)))
        else:
            prepared = self._step(steps.PrepareAgain(job))
        # Else no worker would match the job, which would start again for ever.
        check_unchanged(self.reported or prepared.versions, prepared.versions)
        self._start(prepared.job, prepared.runs, prepared)

    def _read_source(self) -> Snapshot:
        def still_wanted() -> bool:
            if self.claim.seconds_held > SLOW_READ_SECONDS:
                self.leave_slot()
            return self._still_wanted()

        settings = self.deployment.settings
        seconds = settings.source_timeout_seconds + settings.read_timeout_seconds
        step = steps.TakeSnapshot(self.claim.job.request.dataset)
        try:
            return self.process.call(step, seconds, still_wanted)
        except Interrupted as interruption:
            if (cause := interruption.cause) and cause.code in READ_FAULTS:
                code, detail = READ_FAULTS[cause.code]
                raise Interrupted(replace(cause, code=code, detail=detail)) from None
            raise

    def _start(self, job: JobRef, runs: list[NewRun], prepared: Prepared | None = None) -> None:
        earlier = self._persist(reusable, job.request, runs)
        pending = self._step(steps.PlanRuns(job, runs, earlier, self.claim.slots))
        self._persist(commits.commit_runs, self.claim, runs, pending, prepared)

    def _end(self, outcome: Outcome, stored: StoredRuns) -> None:
        job = self.claim.job
        if job.request.gate and not any(result.error for result in outcome.results):
            # Meanwhile another job of the series may pass, or the reference be deleted.
            for _ in range(MOST_VERDICTS):
                evidence = self._persist(read_evidence, job)
                outcome.gate = self._step(steps.JudgeGate(job, outcome, stored, evidence))
                if self._persist(commits.commit_outcome, self.claim, outcome, evidence):
                    return
        self._persist(commits.commit_outcome, self.claim, outcome)

    def _step(self, step: steps.ProcessStep[Returned]) -> Returned:
        settings = self.deployment.settings
        seconds = settings.fold_timeout_seconds + settings.source_timeout_seconds
        return self.process.call(step, seconds, self._still_wanted)

    def _still_wanted(self) -> bool:
        if monotonic() - self.renewed_at > RENEW_SECONDS:
            self.renewed_at = monotonic()
            with suppress(*OUTAGES):
                return leases.renew(self.deployment, self.claim)
        return not self.aborting.is_set()

    def _give_back(self, cause: RetryCause) -> None:
        log.warning("unit_interrupted", code=cause.code, cause=cause.detail)
        self._persist(commits.give_back, self.claim, cause)

    def _persist(
        self,
        action: Callable[Concatenate[Deployment, Arguments], Returned],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Returned:
        """Wait out a database outage, so that finished folds are not done again."""
        refusals = 0
        while refusals < MOST_REFUSALS:
            try:
                return action(self.deployment, *arguments, **options)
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
