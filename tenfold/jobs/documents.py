"""Reading jobs and their fold results back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, partial

from pydantic_core import to_json
from sqlalchemy import Connection, bindparam, select, type_coerce

from tenfold.db.columns import Json
from tenfold.db.database import Record
from tenfold.db.deployment import Deployment
from tenfold.db.paging import owned, page, with_labels
from tenfold.db.tables import datasets, folds, history, jobs, results, snapshots
from tenfold.jobs import waiting
from tenfold.queue.workers import seen_in
from tenfold.spec.job import UNFINISHED, FoldResult, Job, Outcome, Page, Status
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError

NO_OUTCOME = Outcome().model_dump_json()
DOCUMENTS = select(
    *(column for column in jobs.c if column is not jobs.c.request),
    type_coerce(jobs.c.request, Json).label("request"),  # A poll sends it on without checking it.
    datasets.c.id.label("dataset_id"),
    datasets.c.name,
    *snapshots.c["sha256", "rows", "read"],
    *waiting.FACTS,
).select_from(jobs.outerjoin(datasets).outerjoin(snapshots))
RUNNING_AMONG = select(jobs.c.id).where(
    jobs.c.id.in_(bindparam("ids", expanding=True)), jobs.c.finished_at.is_(None)
)


@dataclass(frozen=True)
class Document:
    """A `Job`, already as JSON."""

    json: bytes
    finished: bool

    def parsed(self) -> Job:
        return Job.model_validate_json(self.json)


def _documents(
    deployment: Deployment, connection: Connection, rows: Sequence[Record]
) -> list[Document]:
    lease, seen = deployment.settings.lease_seconds, cache(partial(seen_in, connection))
    return [_document(job, waiting.waiting_for(job, lease, seen)) for job in rows]


def _document(job: Record, waiting_for: str | None) -> Document:
    finished = job.status not in UNFINISHED
    eta_seconds = None if waiting_for else job.eta_seconds
    dataset = {"id": job.dataset_id, "name": job.name, "sha256": job.sha256, "rows": job.rows}
    dataset["read"] = job.read
    progress = {"done": job.done, "total": job.total, "eta_seconds": eta_seconds}
    if not finished and 0 < job.done == job.total and job.request.get("analyses"):
        progress["analysing"] = list(job.request["analyses"])
    state = {
        "id": job.id,
        "status": job.status,
        "waiting_for": waiting_for,
        "progress": progress,
        "request": job.request,
        "dataset": job.dataset and dataset,
        "versions": job.versions,
        "error": job.error,
        "created_at": job.created_at,
        "started_at": job.started_at,
        "finished_at": job.finished_at,
    }
    outcome = (job.outcome or NO_OUTCOME).encode()
    return Document(to_json(state)[:-1] + b"," + outcome[1:], finished)


def get_job(deployment: Deployment, project: str, job_id: str) -> Document:
    with deployment.database.reading() as connection:
        job = owned(connection, DOCUMENTS, jobs, project, job_id)
        return _documents(deployment, connection, [job])[0]


def still_running(deployment: Deployment, job_ids: Collection[str]) -> set[str]:
    with deployment.database.reading() as connection:
        return set(connection.scalars(RUNNING_AMONG, {"ids": list(job_ids)}))


def list_jobs(
    deployment: Deployment,
    project: str,
    status: Status | None,
    wanted_labels: Sequence[str],
    limit: int,
    cursor: str | None,
    gate_passed: bool | None = None,
) -> tuple[list[Document], str | None]:
    query, seq = with_labels(DOCUMENTS.where(jobs.c.project == project), jobs.c.seq, wanted_labels)
    if status is not None:
        query = query.where(jobs.c.status == status)
    if gate_passed is not None:
        query = query.join(history, history.c.job == jobs.c.seq)
        query = query.where(history.c.gate_passed == gate_passed)
    with deployment.database.reading() as connection:
        rows, next_cursor = page(connection, query, [seq], limit, cursor)
        return _documents(deployment, connection, rows), next_cursor


def model_number(names: Sequence[str], model: str) -> int:
    if model not in names:
        detail = f"This job has no model {model!r}. {suggestion(model, names)}"
        raise TenfoldError("unknown_model", detail)
    return names.index(model)


def list_folds(
    deployment: Deployment,
    project: str,
    job_id: str,
    model: str | None,
    limit: int,
    cursor: str | None,
) -> Page[FoldResult]:
    with deployment.database.reading() as connection:
        job = owned(connection, select(*jobs.c["seq", "request", "total"]), jobs, project, job_id)
        if not job.total:
            return Page(items=[], next_cursor=None)
        named = select(results.c.name).filter_by(job=job.seq).order_by(results.c.model)
        names = connection.scalars(named).all()
        query = select(folds).filter_by(job=job.seq)
        if model is not None:
            query = query.filter_by(model=model_number(names, model))
        keys = [folds.c.model, folds.c.fold]
        rows, next_cursor = page(connection, query, keys, limit, cursor, descending=False)

    metrics, items = job.request.metrics, []
    # Unpacked, as reading a record by name would take most of a long page's time.
    for _, at, fold, n_train, n_test, seconds, scores, on_train, chosen, rounds, *_ in rows:
        result = FoldResult(
            model=names[at],
            fold=fold,
            n_train=n_train,
            n_test=n_test,
            scores=dict(zip(metrics, scores, strict=True)),
            fit_seconds=seconds,
            train_scores=on_train and dict(zip(metrics, on_train, strict=True)),
            chosen_params=chosen,
            rounds=rounds,
        )
        items.append(result)
    return Page(items=items, next_cursor=next_cursor)
