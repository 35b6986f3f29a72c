"""The history of scores: written as each job ends, and read by dashboards and gates."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, Select, insert, select

from tenfold.jobs.database import Record
from tenfold.jobs.deployment import Deployment
from tenfold.jobs.documents import with_labels
from tenfold.jobs.pages import page
from tenfold.jobs.tables import history, scores
from tenfold.spec.history import ScoreFilter, ScoreItem
from tenfold.spec.job import Outcome, Page

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
ITEMS = select(
    history.c.job_id,
    history.c.finished.label("finished_at"),
    history.c.labels,
    *scores.c["model", "metric", "value", "low", "high", "baseline", "rank"],
    history.c.gate_passed,
).join_from(history, scores, history.c.job == scores.c.job)
NEWEST_FIRST = [history.c.finished, history.c.job, scores.c.place]


def _microseconds(moment: datetime) -> int:
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // MICROSECOND


def _canonical(labels: Mapping[str, str]) -> str:
    return json.dumps(labels, sort_keys=True, ensure_ascii=False)


def series_of(labels: Mapping[str, str]) -> str:
    """Equal for jobs with exactly the same labels."""
    return sha256(_canonical(labels).encode()).hexdigest()


def record_scores(connection: Connection, job: Record, outcome: Outcome) -> None:
    labels = job.request["labels"]
    entry = {
        "job": job.seq,
        "job_id": job.id,
        "project": job.project,
        "finished": _microseconds(job.finished_at),
        "labels": _canonical(labels),
        "series": series_of(labels),
        "gate_passed": outcome.gate and outcome.gate.passed,
    }
    connection.execute(insert(history), entry)
    rows = [
        {
            "model": result.model,
            "metric": metric,
            "rank": result.rank,
            "value": score.value,
            "low": score.interval and score.interval.low,
            "high": score.interval and score.interval.high,
            "baseline": score.baseline,
        }
        for result in outcome.results
        for metric, score in result.scores.items()
    ]
    if rows:
        placed = [row | {"job": job.seq, "place": at} for at, row in enumerate(reversed(rows))]
        connection.execute(insert(scores), placed)


def _matching(project: str, wanted: ScoreFilter) -> Select[*tuple[Any, ...]]:
    query, _ = with_labels(ITEMS.where(history.c.project == project), history.c.job, wanted.label)
    if wanted.model is not None:
        query = query.where(scores.c.model == wanted.model)
    if wanted.metric is not None:
        query = query.where(scores.c.metric == wanted.metric)
    if wanted.since is not None:
        query = query.where(history.c.finished >= _microseconds(wanted.since))
    if wanted.until is not None:
        query = query.where(history.c.finished < _microseconds(wanted.until))
    return query


def read_scores(
    deployment: Deployment, project: str, wanted: ScoreFilter, limit: int, cursor: str | None
) -> tuple[Sequence[Record], str | None]:
    """Rows that begin with `ScoreItem`'s fields: the time in microseconds, the labels as JSON."""
    with deployment.database.reading() as connection:
        return page(connection, _matching(project, wanted), NEWEST_FIRST, limit, cursor)


def list_scores(
    deployment: Deployment, project: str, wanted: ScoreFilter, limit: int, cursor: str | None
) -> Page[ScoreItem]:
    rows, next_cursor = read_scores(deployment, project, wanted, limit, cursor)
    return Page(items=[_item(row) for row in rows], next_cursor=next_cursor)


def _item(row: Record) -> ScoreItem:
    fields = row._asdict()
    fields["finished_at"] = EPOCH + row.finished_at * MICROSECOND
    fields["labels"] = from_json(row.labels)
    return ScoreItem.model_validate(fields)
