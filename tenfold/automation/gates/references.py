"""What a gate needs to know of earlier jobs. Only the database is read here."""

from dataclasses import dataclass
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, Select, case, false, func, null, or_, select, true

from tenfold.automation.gates.judged import JudgedScore, judged_score
from tenfold.automation.gates.profiles import TableProfile, table_profile
from tenfold.automation.series import LATEST_FIRST, Measured, folded, in_series, schedule_of
from tenfold.db.database import Record
from tenfold.db.deployment import Deployment
from tenfold.db.outputs import stored_runs
from tenfold.db.tables import datasets, history, jobs, scores
from tenfold.spec.gate import SERIES_REFERENCES, GateRule
from tenfold.spec.job import Outcome
from tenfold.spec.metrics import as_requested, meaning_of
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest
from tenfold.storage.job_ref import JobRef

Query = Select[*tuple[Any, ...]]
Condition = ColumnElement[bool]


@dataclass(frozen=True)
class Reference:
    job: JobRef
    judged: JudgedScore
    files: list[str]
    """Those that hold the predictions behind the score."""
    table_rows: int
    best_of: int = 1
    """How many scores it was picked from."""


@dataclass(frozen=True)
class NoReference:
    passes: bool
    words: str
    """Finish a sentence about the score."""


@dataclass(frozen=True)
class Evidence:
    """All that a verdict rests on, but for the job's outcome and the files in the store."""

    table: TableProfile
    earlier_tables: list[TableProfile]
    references: dict[int, Reference | NoReference]
    """By the position of the rule."""


FIRST = NoReference(
    True,
    "is the first of its series: no earlier job with these labels and this metric passed a gate",
)


def check_references(connection: Connection, project: str, request: JobRequest) -> None:
    """A job that a rule names must exist and, if it has ended, have the score."""
    for position, rule in enumerate(request.gate or ()):
        job_id, pointer = rule.named_job, f"/gate/{position}/not_worse_than"
        if job_id is None:
            continue
        find = select(*jobs.c["status", "finished_at"]).filter_by(project=project, id=job_id)
        if (job := connection.execute(find).first()) is None:
            detail = f"There is no job {job_id!r}. Give a job's id, previous or best."
            raise TenfoldError("unknown_reference", detail, pointer)
        scored = _leaders(rule, final_test=False).where(_is_job(project, job_id))
        if job.finished_at is not None and connection.execute(scored.limit(1)).first() is None:
            detail = f"Job {job_id} ({job.status}) has no {rule.metric} score. Name one that has."
            raise TenfoldError("reference_not_scored", detail, pointer)


def read_evidence(deployment: Deployment, job: JobRef) -> Evidence:
    with deployment.database.reading() as connection:
        return find_evidence(connection, job)


def find_evidence(connection: Connection, job: JobRef) -> Evidence:
    request = job.request
    rules = request.gate or []
    references = {
        position: _reference_for(connection, job.project, request, rule)
        for position, rule in enumerate(rules)
        if isinstance(rule.not_worse_than, str)
    }
    if references and all(found == FIRST for found in references.values()):
        references = dict.fromkeys(references, _first_unless_rescored(connection, job, request))
    # Against the last run and not the best, so that one allowed run settles a lasting change.
    named = [rule.named_job for rule in rules if rule.named_job]
    earlier = [_is_job(job.project, job_id) for job_id in dict.fromkeys(named)]
    if request.labels:
        earlier.append(in_series(job.project, request.labels) & history.c.gate_passed)
    elif schedule := schedule_of(connection, job.seq):
        unlabelled = in_series(job.project, {}) & history.c.gate_passed
        earlier.append(unlabelled & (history.c.schedule_id == schedule))
    latest = (
        select(history.c.job)
        .where(history.c.target == Measured.by(request).target, history.c.status == "succeeded")
        .order_by(*LATEST_FIRST)
        .limit(1)
    )
    tables = (table_profile(connection, latest.where(each).scalar_subquery()) for each in earlier)
    own = table_profile(connection, job.seq) or TableProfile(job.id, "", 0, {})
    return Evidence(own, [table for table in tables if table], references)


def _vouched_for(project: str, request: JobRequest) -> Condition:
    """The series' jobs that passed. A leak that got through makes a score that none can match."""
    allows_leak = any("target_leak" in (rule.allow or ()) for rule in request.gate or ())
    sound = true() if allows_leak else ~history.c.leaked
    return in_series(project, request.labels) & history.c.gate_passed & sound


def _first_unless_rescored(connection: Connection, job: JobRef, request: JobRequest) -> NoReference:
    """For a gate with no reference at all. A new metric must not let any model through."""
    latest = select(history.c.job_id).where(_vouched_for(job.project, request))
    if (earlier := connection.scalar(latest.order_by(*LATEST_FIRST).limit(1))) is None:
        return FIRST
    return NoReference(
        False,
        f"cannot be compared: job {earlier} of this series has no such score. For one run, add a "
        "not_worse_than rule on a metric that it has, or start a new series with other labels",
    )


def _is_job(project: str, job_id: str) -> Condition:
    named = select(jobs.c.seq).filter_by(project=project, id=job_id).correlate(None)
    return history.c.job == named.scalar_subquery()


def _leaders(rule: GateRule, final_test: bool) -> Query:
    """Each job's scores for the rule's model and for its best. `place` 1 is the one that counts."""
    same_name = false() if rule.model is None else scores.c.model == rule.model
    value = func.coalesce(
        scores.c.final_test if final_test else null(),
        case((same_name, null()), else_=scores.c.selected),
        scores.c.value,
    )
    order = case((same_name, 0), else_=1), scores.c.place.desc()
    return (
        select(*history.c["job", "finished"], scores.c.model, value.label("value"))
        .add_columns(
            func.row_number().over(partition_by=scores.c.job, order_by=order).label("place")
        )
        .join_from(history, scores, history.c.job == scores.c.job)
        .where(scores.c.metric == rule.metric, or_(same_name, scores.c.rank == 1))
        .where(value.is_not(None))
    )


def _reference_for(
    connection: Connection, project: str, request: JobRequest, rule: GateRule
) -> Reference | NoReference:
    # Imported here, so that a worker's own process loads SciPy only if such a gate is used.
    from tenfold.evaluation.metrics.registry import BUILT_IN, metric_named

    name = as_requested(cast(str, rule.metric), request.metrics)
    metric, measured = metric_named(name), Measured.by(request)
    final_test = request.cv.final_test_size is not None
    candidates = _leaders(rule, final_test)
    if rule.named_job:
        candidates = candidates.where(_is_job(project, rule.named_job))
    else:
        candidates = candidates.where(_vouched_for(project, request))
    alike = [history.c.target == measured.target, history.c.split == measured.split]
    if (
        metric.of_positives
        or metric.prices
        or (metric.classes == "two" and not metric.is_plain_mean)
    ):
        alike.append(history.c.positive_label.is_not_distinct_from(measured.positive_label))
    own = _definition(name, request, metric.needs_time)
    redefined: dict[int, str] = {}
    if name not in BUILT_IN or metric.needs_time:
        scored = jobs.c.seq.in_(candidates.with_only_columns(history.c.job).correlate(None))
        for seq, earlier in connection.execute(select(*jobs.c["seq", "request"]).where(scored)):
            if (theirs := _definition(name, earlier, metric.needs_time)) != own:
                redefined[seq] = theirs
        alike.append(history.c.job.not_in(redefined))

    ranked = candidates.where(*alike).subquery()
    leaders = select(ranked).where(ranked.c.place == 1)
    order, best_of = [ranked.c.finished.desc()], 1
    if rule.not_worse_than == "best":
        order.insert(0, ranked.c.value.desc() if metric.greater_is_better else ranked.c.value.asc())
        # A run that repeats another, on unchanged data, had no new chance to be lucky.
        chances = leaders.with_only_columns(func.count(ranked.c.value.distinct()))
        best_of = max(1, connection.execute(chances).scalar_one())
    if found := connection.execute(leaders.order_by(*order).limit(1)).first():
        return _reference(connection, found, rule, name, final_test, best_of)

    others = candidates.with_only_columns(*history.c["job", "job_id", *vars(measured)])
    if unlike := connection.execute(others.order_by(*LATEST_FIRST).limit(1)).first():
        ours = vars(measured) | {"metric": own}
        return _unlike(ours, unlike._asdict() | {"metric": redefined.get(unlike.job, own)}, rule)
    return FIRST if rule.not_worse_than in SERIES_REFERENCES else _missing(rule)


def _definition(name: str, request: JobRequest, by_series: bool) -> str:
    """What the metric of this name measures in this request."""
    meaning, series = meaning_of(as_requested(name, request.metrics)), request.dataset.series
    return f"{meaning} of each {folded(series)}" if by_series and series else meaning


def _reference(
    connection: Connection,
    found: Record,
    rule: GateRule,
    metric: str,
    final_test: bool,
    best_of: int,
) -> Reference | NoReference:
    columns = select(
        *jobs.c["seq", "id", "project", "request"], datasets.c.snapshot, jobs.c.outcome
    )
    job = connection.execute(
        columns.join_from(jobs, datasets).where(jobs.c.seq == found.job)
    ).first()
    if job is None or (table := table_profile(connection, job.seq)) is None:
        return _missing(rule)
    outcome = Outcome.model_validate_json(job.outcome)
    model = rule.model if found.model == rule.model else None
    judged = _reference_score(outcome, metric, model, final_test)
    if judged is None or judged.score.value is None:
        return _missing(rule)
    files = judged.files_in(stored_runs(connection, job.seq, [judged.position]))
    return Reference(JobRef(*job[:5]), judged, files, table.rows, best_of)


def _reference_score(
    outcome: Outcome, metric: str, model: str | None, final_test: bool
) -> JudgedScore | None:
    """Of this job's kind, unless a gate that judged the final test overlooked a wrecked score."""
    from tenfold.evaluation.metrics.registry import metric_named
    from tenfold.evaluation.statistics.gate_allowance import is_far_worse

    judged = judged_score(outcome, metric, model)
    alike = judged_score(outcome, metric, model, final_test=final_test)
    if judged and alike and is_far_worse(metric_named(metric), alike.score, judged.score):
        return judged
    return alike


def _missing(rule: GateRule) -> NoReference:
    job = f"job {rule.named_job}" if rule.named_job else f"the {rule.not_worse_than} job"
    return NoReference(False, f"cannot be compared: {job} has no such score, or has been deleted")


def _unlike(ours: dict[str, Any], theirs: dict[str, Any], rule: GateRule) -> NoReference:
    """Passing it as a first run would let any model through that came with another split."""
    field = next(name for name, own in ours.items() if theirs[name] != own)
    remedy = "name another job" if rule.named_job else "start a new series with other labels"
    return NoReference(
        False,
        f"cannot be compared: the {field.replace('_', ' ')} is {ours[field]!r}, and "
        f"was {theirs[field]!r} in job {theirs['job_id']}. Change it back, or {remedy}",
    )
