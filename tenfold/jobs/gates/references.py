"""Finding the earlier score that `not_worse_than` means."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, func, select

from tenfold.jobs.database import Record
from tenfold.jobs.scores import series_of
from tenfold.jobs.tables import history, jobs, scores
from tenfold.spec.gate import SERIES_REFERENCES, GateRule
from tenfold.spec.job import Outcome
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest
from tenfold.spec.scores import Score

BY_RANK = scores.c.rank.asc().nulls_last(), scores.c.place.desc()


@dataclass(frozen=True)
class Reference:
    job_id: str
    model: str
    value: float
    score: Score
    best_of: int
    """How many scores it was picked from."""


def check_references(connection: Connection, project: str, request: JobRequest) -> None:
    """A job that a rule names must exist and, if it has ended, have the score."""
    for position, rule in enumerate(request.gate or ()):
        job_id, pointer = rule.not_worse_than, f"/gate/{position}/not_worse_than"
        if job_id is None or job_id in SERIES_REFERENCES:
            continue
        find = select(*jobs.c["status", "finished_at"]).filter_by(project=project, id=job_id)
        if (job := connection.execute(find).first()) is None:
            detail = f"There is no job {job_id!r}. Give a job's id, previous or best."
            raise TenfoldError("unknown_reference", detail, pointer)
        if job.finished_at is not None and in_job(connection, project, rule) is None:
            detail = f"Job {job_id} ({job.status}) has no {rule.metric} score. Name one that has."
            raise TenfoldError("reference_not_scored", detail, pointer)


def _scores_of(project: str, metric: str) -> Select[*tuple[Any, ...]]:
    return (
        select(*history.c["job", "job_id", "finished"], *scores.c["model", "value"])
        .join_from(history, scores, history.c.job == scores.c.job)
        .where(history.c.project == project, scores.c.metric == metric)
    )


def in_job(connection: Connection, project: str, rule: GateRule) -> Reference | None:
    """That job's score for the rule's model, if it has one of that name; else for its best."""
    job = select(jobs.c.seq).where(jobs.c.id == rule.not_worse_than).scalar_subquery()
    same_name_first = [] if rule.model is None else [scores.c.model != rule.model]
    query = _scores_of(project, rule.metric).where(history.c.job == job)
    found = connection.execute(query.order_by(*same_name_first, *BY_RANK).limit(1)).first()
    return None if found is None else _reference(connection, found, rule.metric, best_of=1)


def in_series(
    connection: Connection, job: Record, rule: GateRule, models: list[str], rising: bool
) -> Reference | None:
    """Among jobs that passed their gate with the same labels, each by its best of `models`.

    So a job whose best model collapses cannot pass on the strength of its steady runner-up.
    """
    place = func.row_number().over(partition_by=scores.c.job, order_by=BY_RANK)
    passed = (
        _scores_of(job.project, rule.metric)
        .add_columns(place.label("place"))
        .where(history.c.series == series_of(job.request["labels"]), history.c.gate_passed)
        .where(scores.c.model.in_(models), scores.c.value.is_not(None))
        .subquery()
    )
    leaders = select(passed).where(passed.c.place == 1)
    order, best_of = [passed.c.finished.desc()], 1
    if rule.not_worse_than == "best":
        order.insert(0, passed.c.value.desc() if rising else passed.c.value.asc())
        # A run that repeats another, on unchanged data, had no new chance to be lucky.
        chances = leaders.with_only_columns(func.count(passed.c.value.distinct()))
        best_of = connection.execute(chances).scalar_one()
    found = connection.execute(leaders.order_by(*order).limit(1)).first()
    return None if found is None else _reference(connection, found, rule.metric, max(best_of, 1))


def _reference(connection: Connection, row: Record, metric: str, best_of: int) -> Reference | None:
    stored = connection.scalar(select(jobs.c.outcome).where(jobs.c.seq == row.job))
    if stored is None or row.value is None:
        return None
    results = Outcome.model_validate_json(stored).results
    score = next(result.scores[metric] for result in results if result.model == row.model)
    return Reference(row.job_id, row.model, row.value, score, best_of)
