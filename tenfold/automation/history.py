"""The history of scores: written as each job ends, and read by dashboards and gates."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, Select, func, insert, select

from tenfold.automation.series import Measured, canonical, series_of
from tenfold.db.database import Record
from tenfold.db.deployment import Deployment
from tenfold.db.paging import page, with_labels
from tenfold.db.tables import history, scores
from tenfold.spec.history import ScoreFilter, ScoreItem
from tenfold.spec.job import Outcome, Page, Result
from tenfold.spec.scores import Score

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
OTHER_SCORES = [
    basis + end for basis in ("final_test", "selected") for end in ("", "_low", "_high")
]
ITEMS = select(
    history.c.job_id,
    history.c.finished.label("finished_at"),
    history.c.labels,
    *scores.c["model", "metric", "value", "low", "high", "baseline", "rank"],
    history.c.gate_passed,
    *(scores.c[name] for name in OTHER_SCORES),
    *history.c["status", "error_code", "schedule_id", "findings"],
)


def _microseconds(moment: datetime) -> int:
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // MICROSECOND


def record_scores(
    connection: Connection, job: Record, outcome: Outcome, schedule_id: str | None = None
) -> None:
    request = job.request
    entry = vars(Measured.by(request)) | {
        "job": job.seq,
        "job_id": job.id,
        "project": job.project,
        "finished": _microseconds(job.finished_at),
        "labels": canonical(request.labels),
        "series": series_of(request.labels),
        "gate_passed": outcome.gate and outcome.gate.passed,
        "status": job.status,
        "error_code": job.error and job.error["code"],
        "schedule_id": schedule_id,
        "findings": json.dumps(sorted({finding.code for finding in outcome.findings})),
        "leaked": outcome.leaked,
    }
    connection.execute(insert(history), entry)
    rows = [_row(outcome, result, metric) for result in outcome.results for metric in result.scores]
    if rows:
        placed = [row | {"job": job.seq, "place": at} for at, row in enumerate(reversed(rows))]
        connection.execute(insert(scores), placed)


def _row(outcome: Outcome, result: Result, metric: str) -> dict[str, Any]:
    score, selected = result.scores[metric], outcome.selected
    others = outcome.final_test_of(result.model), selected
    numbers = [
        number
        for other in others
        for number in _with_ends(
            other.scores[metric] if other and other.model == result.model else None
        )
    ]
    row = {"model": result.model, "metric": metric, "rank": result.rank, "baseline": score.baseline}
    names = "value", "low", "high", *OTHER_SCORES
    return row | dict(zip(names, [*_with_ends(score), *numbers], strict=True))


def _with_ends(score: Score | None) -> tuple[float | None, ...]:
    if score is None or score.interval is None:
        return None if score is None else score.value, None, None
    return score.value, score.interval.low, score.interval.high


def _matching(project: str, wanted: ScoreFilter) -> Select[*tuple[Any, ...]]:
    on = history.c.job == scores.c.job
    if wanted.model is not None:
        on &= scores.c.model == wanted.model
    if wanted.metric is not None:
        on &= scores.c.metric == wanted.metric
    query = ITEMS.join_from(history, scores, on, isouter=wanted.include_failed)
    if wanted.include_failed:
        query = query.where(scores.c.job.is_not(None) | (history.c.status != "succeeded"))
    query, _ = with_labels(query.where(history.c.project == project), history.c.job, wanted.label)
    if wanted.since is not None:
        query = query.where(history.c.finished >= _microseconds(wanted.since))
    if wanted.until is not None:
        query = query.where(history.c.finished < _microseconds(wanted.until))
    return query


def read_scores(
    deployment: Deployment, project: str, wanted: ScoreFilter, limit: int, cursor: str | None
) -> tuple[Sequence[Record], str | None]:
    """Rows that begin with `ScoreItem`'s fields, with microseconds for time and JSON as text."""
    place = func.coalesce(scores.c.place, 0) if wanted.include_failed else scores.c.place
    newest_first = [history.c.finished, history.c.job, place]
    with deployment.database.reading() as connection:
        return page(connection, _matching(project, wanted), newest_first, limit, cursor)


def list_scores(
    deployment: Deployment, project: str, wanted: ScoreFilter, limit: int, cursor: str | None
) -> Page[ScoreItem]:
    rows, next_cursor = read_scores(deployment, project, wanted, limit, cursor)
    return Page(items=[_item(row) for row in rows], next_cursor=next_cursor)


def _item(row: Record) -> ScoreItem:
    fields = row._asdict()
    fields["finished_at"] = EPOCH + row.finished_at * MICROSECOND
    fields["labels"] = from_json(row.labels)
    fields["findings"] = from_json(row.findings)
    return ScoreItem.model_validate(fields)
