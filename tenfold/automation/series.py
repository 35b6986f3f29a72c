"""A series is a project's jobs with the same labels. Its runs must measure the same thing."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Self

from sqlalchemy import ColumnElement, Connection, and_, select

from tenfold.db.deployment import Deployment
from tenfold.db.tables import history, jobs, schedule_runs, schedules
from tenfold.spec.cv import keeps_copies_together, splits_by_time
from tenfold.spec.precedent import Precedent, SplitKind
from tenfold.spec.request import JobRequest
from tenfold.storage.job_ref import JobRef

LATEST_FIRST = history.c.finished.desc(), history.c.job.desc()


def canonical(labels: Mapping[str, str]) -> str:
    return json.dumps(labels, sort_keys=True, ensure_ascii=False)


def series_of(labels: Mapping[str, str]) -> str:
    """Equal for jobs with exactly the same labels."""
    return sha256(canonical(labels).encode()).hexdigest()


def in_series(project: str, labels: Mapping[str, str]) -> ColumnElement[bool]:
    return and_(history.c.project == project, history.c.series == series_of(labels))


def schedule_of(connection: Connection, job: int) -> str | None:
    runs = select(schedules.c.id).join_from(schedule_runs, schedules)
    found: str | None = connection.scalar(runs.where(schedule_runs.c.job == job))
    return found


def folded(column: str) -> str:
    """A job spells a column as its table does, whatever the request typed."""
    return column.strip().casefold()


def split_kind(request: JobRequest) -> SplitKind:
    """Of a request whose defaults are filled in."""
    dataset = request.dataset
    if splits_by_time(request.cv, dataset.time is not None):
        return SplitKind(by="time", column=dataset.time)
    return SplitKind(by="rows" if dataset.group is None else "group", column=dataset.group)


@dataclass(frozen=True)
class Measured:
    """What a job's scores are scores of, as the columns of `history` have it."""

    target: str
    split: str
    positive_label: str | None

    @classmethod
    def by(cls, request: JobRequest) -> Self:
        kind, label = split_kind(request), request.dataset.positive_label
        split = f"group {folded(kind.column or '')}" if kind.by == "group" else kind.by
        return cls(
            target=_storable(folded(request.dataset.target)),
            split=_storable(split),
            positive_label=None if label is None else _storable(str(label).casefold()),
        )


def _storable(text: str) -> str:
    return text.replace("\0", "\ufffd")  # Postgres takes no NUL.


def read_precedent(deployment: Deployment, job: JobRef) -> Precedent | None:
    """Read as the job starts and not as it is submitted, when earlier runs may still be queued."""
    if job.request.gate is None and job.request.cv.method != "auto":
        return None
    with deployment.database.reading() as connection:
        return find_precedent(connection, job.project, job.request, job.seq)


def find_precedent(
    connection: Connection, project: str, request: JobRequest, job: int | None = None
) -> Precedent | None:
    """What `request` takes over from earlier runs. `job` is given once it has been recorded."""
    precedent = _from_gate(connection, project, request) if request.gate else None
    if job is None:
        return precedent
    pins = select(schedules.c.pinned_split).join_from(schedule_runs, schedules)
    if pinned := connection.scalar(pins.where(schedule_runs.c.job == job)):
        return (precedent or Precedent()).model_copy(update={"split": SplitKind(**pinned)})
    return precedent


def _from_gate(connection: Connection, project: str, request: JobRequest) -> Precedent | None:
    """From the job that the gate names, else the series' last to pass, else its last to be run."""
    same_target = (
        select(jobs.c.request, *history.c["gate_passed", "findings"])
        .join_from(history, jobs)
        .where(history.c.target == folded(request.dataset.target), history.c.status == "succeeded")
    )
    if named := next((rule.named_job for rule in request.gate or () if rule.named_job), None):
        query = same_target.where(jobs.c.project == project, jobs.c.id == named)
    elif request.labels:
        gated = in_series(project, request.labels), history.c.gate_passed.is_not(None)
        query = same_target.where(*gated).order_by(history.c.gate_passed.desc(), *LATEST_FIRST)
    else:
        return None
    if (found := connection.execute(query.limit(1)).first()) is None:
        return None
    earlier = found.request
    label, split = earlier.dataset.positive_label, split_kind(earlier)
    if split.by == "rows" and not (named or found.gate_passed):
        # What failed the gate, such as a leak, may also have hidden the need for another split.
        return Precedent(positive_label=label)
    crossed = "duplicate_rows" in json.loads(found.findings) and not keeps_copies_together(
        earlier.cv
    )
    return Precedent(positive_label=label, split=split, copies_cross_folds=crossed)
