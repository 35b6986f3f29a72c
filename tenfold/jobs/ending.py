"""How a job ends, and how it is removed."""

from contextlib import suppress

from sqlalchemy import Connection, delete, insert, select, update

from tenfold.automation.gates.unjudged import unjudged
from tenfold.automation.history import record_scores
from tenfold.automation.pinning import pin_choices
from tenfold.automation.series import schedule_of
from tenfold.automation.webhooks.outbox import queue_webhook
from tenfold.db.clock import database_now
from tenfold.db.columns import Clock
from tenfold.db.database import Record, notify
from tenfold.db.deployment import Deployment
from tenfold.db.tables import folds, jobs, trash, units
from tenfold.jobs.datasets import free_if_unused
from tenfold.queue import counters
from tenfold.spec.job import Outcome, Status
from tenfold.spec.problem import Problem, TenfoldError, not_found
from tenfold.storage.job_ref import job_folder


def end_job(
    connection: Connection,
    job: int,
    status: Status,
    outcome: Outcome | None = None,
    error: Problem | None = None,
) -> bool:
    """The one way to a final status. Workers stop a fit when they find its unit gone."""
    ended = connection.execute(
        update(jobs)
        .where(jobs.c.seq == job, jobs.c.finished_at.is_(None))
        .values(
            status=status,
            error=error and error.model_dump(),
            finished_at=database_now(connection),
            eta_seconds=0,
            deadline=None,
            waiting_for=None,
        )
        .returning(*jobs.c["seq", "id", "project", "status", "request", "error", "finished_at"])
    ).first()
    if ended is None:
        return False
    connection.execute(delete(units).where(units.c.job == job))
    failed_gate = _conclude(connection, ended, outcome)
    notify(connection)
    counters.add(connection, counters.job_ended(status, failed_gate))
    return True


def _conclude(connection: Connection, job: Record, outcome: Outcome | None) -> bool:
    """All that must be there once anyone can see that the job has ended. True: a failed gate."""
    reported = outcome or Outcome()
    if job.request.gate and job.status != "succeeded":
        verdict = unjudged(job.request.gate, reported, job.status)
        outcome = reported = reported.model_copy(update={"gate": verdict})
    if outcome is not None:
        stored = {"outcome": outcome.model_dump_json()}
        connection.execute(update(jobs).where(jobs.c.seq == job.seq), stored)
    schedule_id = schedule_of(connection, job.seq)
    record_scores(connection, job, reported, schedule_id)
    if schedule_id is not None:
        pin_choices(connection, job, reported)
    if job.request.webhook:
        queue_webhook(connection, job, reported, schedule_id)
    return reported.gate is not None and not reported.gate.passed


def cancel_job(deployment: Deployment, project: str, job_id: str) -> None:
    find = select(*jobs.c["seq", "status"]).where(jobs.c.id == job_id, jobs.c.project == project)
    with deployment.changing() as connection:
        job = connection.execute(find.with_for_update()).first()
        if job is None:
            raise not_found("job", job_id)
        if not end_job(connection, job.seq, "cancelled") and job.status != "cancelled":
            detail = f"Job {job_id} has already {job.status}, so there is nothing to cancel."
            raise TenfoldError("job_finished", detail, status=409)


def delete_job(deployment: Deployment, project: str, job_id: str) -> None:
    """Stops the job if it is running, and frees its rows and files."""
    with deployment.changing() as connection:
        job = connection.execute(
            delete(jobs)
            .where(jobs.c.id == job_id, jobs.c.project == project)
            .returning(jobs.c.seq, jobs.c.dataset)
        ).first()
        if job is None:
            raise not_found("job", job_id)
        connection.execute(delete(folds).where(folds.c.job == job.seq))
        # A fit that has not yet heard may write once more, so the folder is cleared again later.
        due = Clock() + deployment.settings.lease_seconds
        connection.execute(insert(trash).values(folder=job_folder(job_id), due=due))
    if not deployment.store.is_remote:  # A caller never waits on S3: tidying frees its files.
        with suppress(TenfoldError):
            deployment.store.remove(job_folder(job_id))
            if job.dataset is not None:
                free_if_unused(deployment, job.dataset)
