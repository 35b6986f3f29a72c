"""Recording a job. Kept apart from the checks, which load the numerical libraries."""

import json
from dataclasses import dataclass
from hashlib import sha256
from uuid import uuid4

from sqlalchemy import Connection, func, insert, select

from tenfold.db.clock import database_now
from tenfold.db.database import upsert
from tenfold.db.tables import jobs, labels
from tenfold.evaluation.estimators.installed import names_used, optional_names
from tenfold.jobs.datasets import find_dataset, find_read
from tenfold.queue import needs
from tenfold.queue.dispatch import queue_unit
from tenfold.queue.turns import join_pool
from tenfold.queue.workers import names_offered
from tenfold.spec.job import UNFINISHED
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import DEFAULT_POOL, JobRequest


@dataclass(frozen=True)
class Idempotency:
    key: str | None
    request_hash: str

    @classmethod
    def of(cls, key: str | None, request: JobRequest) -> "Idempotency":
        return cls(key, sha256(json.dumps(request.to_json(), sort_keys=True).encode()).hexdigest())


def add_job(
    connection: Connection, project: str, request: JobRequest, idempotency: Idempotency
) -> str:
    """Record a request, inside `Deployment.changing`."""
    source, dataset, pool = request.dataset, None, request.pool or DEFAULT_POOL
    if source.id is not None:
        dataset = find_dataset(connection, project, source.id, hold=True)
        source = source.model_copy(update={"sha256": dataset.sha256})
    elif source.sha256 is not None:
        dataset = find_read(connection, project, source)
    added = connection.execute(
        upsert(connection, jobs).on_conflict_do_nothing().returning(jobs.c.seq, jobs.c.id),
        {
            "id": uuid4().hex,
            "project": project,
            "created_at": database_now(connection),
            "pool": pool,
            "needs": needs.to_text(_names_needed(connection, pool, request)),
            "status": "queued",
            "request": request.model_copy(update={"dataset": source}),
            "dataset": dataset and dataset.seq,
            "idempotency_key": idempotency.key,
            "request_hash": idempotency.request_hash,
        },
    ).first()
    if added is None:
        # A post with the same key won the race; try again if its job was deleted meanwhile.
        earlier = earlier_job(connection, project, idempotency)
        return earlier or add_job(connection, project, request, idempotency)
    if request.labels:
        rows = [{"job": added.seq, "key": k, "value": v} for k, v in request.labels.items()]
        connection.execute(insert(labels), rows)
    join_pool(connection, pool, project)
    queue_unit(connection, added.seq, "prepare")
    return str(added.id)


def _names_needed(connection: Connection, pool: str, request: JobRequest) -> needs.Words:
    optional = names_offered(connection, pool) | optional_names()
    return optional & names_used(request.models, request.metrics)


def earlier_job(connection: Connection, project: str, idempotency: Idempotency) -> str | None:
    if idempotency.key is None:
        return None
    find = select(*jobs.c["id", "request_hash"])
    job = connection.execute(
        find.where(jobs.c.project == project, jobs.c.idempotency_key == idempotency.key)
    ).first()
    if job is not None and job.request_hash != idempotency.request_hash:
        detail = (
            f"Idempotency-Key {idempotency.key!r} made job {job.id} from another request. "
            "Use a new key for a new request."
        )
        raise TenfoldError("idempotency_key_reused", detail)
    return None if job is None else str(job.id)


def check_room(connection: Connection, project: str, limit: int) -> None:
    unfinished = select(func.count()).where(
        jobs.c.project == project, jobs.c.status.in_(UNFINISHED)
    )
    if connection.execute(unfinished).scalar_one() >= limit:
        detail = (
            f"This project has {limit:,} unfinished jobs, which is TENFOLD_MAX_QUEUED_JOBS. "
            "Try again soon."
        )
        raise TenfoldError("queue_full", detail, status=429)
