"""Deliveries wait in the database, so each is made at least once, whatever restarts."""

from contextlib import suppress
from datetime import UTC, datetime
from random import uniform
from threading import Thread

from sqlalchemy import Connection, func, insert, select, update

from tenfold.automation.webhooks.sending import TIMEOUT_SECONDS, can_sign, receiver_of, send
from tenfold.db.columns import Clock, now
from tenfold.db.database import OUTAGES, Record
from tenfold.db.deployment import Deployment
from tenfold.db.paging import owned
from tenfold.db.tables import deliveries, jobs
from tenfold.spec.job import Outcome
from tenfold.spec.problem import TenfoldError
from tenfold.spec.webhook import Delivery, EndedJob, WebhookEvent

MINUTE, HOUR = 60, 3600
RETRY_SECONDS = (1, 5, 30, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 5 * HOUR, 10 * HOUR, 24 * HOUR)
# A slow receiver holds up only its own messages. The operator's list bounds the threads.
CALLS_PER_RECEIVER = 16
DUE = deliveries.c.due <= Clock()


def queue_webhook(
    connection: Connection, job: Record, outcome: Outcome, schedule_id: str | None
) -> None:
    url = job.request.webhook.url
    ended = EndedJob(
        id=job.id,
        status=job.status,
        labels=job.request.labels,
        best=outcome.best,
        gate=outcome.gate,
        error=job.error,
        final_test=outcome.final_test,
        selected=outcome.selected,
        findings=outcome.findings,
        schedule_id=schedule_id,
    )
    event = WebhookEvent(type=f"job.{job.status}", timestamp=job.finished_at, data=ended)
    message = {"message_id": f"msg_{job.id}", "body": event.model_dump_json()}
    connection.execute(
        insert(deliveries).values(state="pending", due=Clock()),
        {"job": job.seq, "url": url, "receiver": receiver_of(url), **message},
    )


def deliver_due(deployment: Deployment) -> list[Thread]:
    """Start the calls that are due, and return at once. A process with no secret makes none."""
    if not can_sign(deployment.settings):
        return []
    with deployment.database.reading() as connection:
        receivers = connection.scalars(select(deliveries.c.receiver).where(DUE).distinct()).all()
    calls = []
    for receiver in receivers:
        for delivery in _claim(deployment, receiver):
            calls.append(Thread(target=_attempt, args=(deployment, delivery), daemon=True))
            calls[-1].start()
    return calls


def _claim(deployment: Deployment, receiver: str) -> list[Record]:
    theirs = deliveries.c.receiver == receiver
    in_flight = select(func.count()).where(theirs, deliveries.c.state == "sending", ~DUE)
    oldest = select(deliveries.c.job).where(theirs, DUE).order_by(deliveries.c.due)
    claimed = {
        "state": "sending",
        "attempts": deliveries.c.attempts + 1,
        "due": Clock() + 2 * TIMEOUT_SECONDS,
        "last_attempt_at": now(),
    }
    with deployment.changing() as connection:
        room = max(CALLS_PER_RECEIVER - connection.execute(in_flight).scalar_one(), 0)
        free = connection.scalars(oldest.limit(room).with_for_update(skip_locked=True)).all()
        taking = update(deliveries).where(deliveries.c.job.in_(free)).values(claimed)
        return list(connection.execute(taking.returning(deliveries)))


def _attempt(deployment: Deployment, delivery: Record) -> None:
    answer = send(deployment.settings, delivery.url, delivery.message_id, delivery.body)
    state, due = "delivered" if answer.error is None else "failed", None
    if answer.error and not answer.is_final and delivery.attempts <= len(RETRY_SECONDS):
        # Jitter keeps the retries for a receiver that was down from all coming back at once.
        state, due = "pending", Clock() + RETRY_SECONDS[delivery.attempts - 1] * uniform(1, 1.2)
    this_attempt = update(deliveries).filter_by(job=delivery.job, attempts=delivery.attempts)
    noted = {"state": state, "due": due, "last_status": answer.status, "last_error": answer.error}
    # If this is lost, the claim runs out and the message is sent again.
    with suppress(*OUTAGES), deployment.changing() as connection:
        connection.execute(this_attempt.values(noted))


def get_delivery(deployment: Deployment, project: str, job_id: str) -> Delivery:
    query = select(jobs.c.request, deliveries).select_from(jobs.outerjoin(deliveries))
    with deployment.database.reading() as connection:
        row = owned(connection, query, jobs, project, job_id)
    if row.request.webhook is None:
        raise TenfoldError("webhook_not_found", f"Job {job_id} has no webhook.", status=404)
    if row.state is None:
        return Delivery(state="waiting")
    next_attempt = datetime.fromtimestamp(row.due, UTC) if row.state == "pending" else None
    return Delivery(**row._asdict(), next_attempt_at=next_attempt)
