"""Judging a gate, inside the transaction that ends its job. In any doubt, a rule fails."""

from dataclasses import dataclass

from sqlalchemy import Connection

from tenfold.jobs.database import Record
from tenfold.jobs.gates.references import Reference, in_job, in_series
from tenfold.spec.gate import SERIES_REFERENCES, GateCheck, GateReference, GateRule, GateVerdict
from tenfold.spec.job import Outcome
from tenfold.spec.scores import Score

# Rounding must not decide a gate: the mean of five scores of 0.9 can fall just short of 0.9.
ROUNDING = 1e-12


@dataclass(frozen=True)
class _Clause:
    """One condition of a rule. `words` finish a sentence about the score."""

    passed: bool
    words: str
    reference: GateReference | None = None


def judge(connection: Connection, job: Record, outcome: Outcome) -> GateVerdict:
    rules = map(GateRule.model_validate, job.request["gate"])
    checks = [_check(connection, job, outcome, rule) for rule in rules]
    return GateVerdict(passed=all(check.passed for check in checks), checks=checks)


def _check(connection: Connection, job: Record, outcome: Outcome, rule: GateRule) -> GateCheck:
    named = (result for result in outcome.results if result.model == rule.model)
    result = outcome.best if rule.model is None else next(named, None)
    model = result.model if result else rule.model
    score = result.scores.get(rule.metric) if result else None
    value = score.value if score else None
    check = GateCheck(metric=rule.metric, model=model, value=value, passed=False, reason="")
    if job.status != "succeeded":
        check.reason = f"The job's status is {job.status}, so no rule can pass."
    elif score is None or value is None:
        why = score.reason if score else None
        check.reason = f"There is no {rule.metric} score to judge. {why or ''}".strip()
    else:
        clauses = _bounds(rule, value)
        if rule.not_worse_than is not None:
            clauses.append(_against_earlier(connection, job, outcome, rule, score))
        said = "; it ".join(clause.words for clause in clauses)
        check.passed = all(clause.passed for clause in clauses)
        check.reason = f"{rule.metric} {value:.6g} {said}."
        check.reference = clauses[-1].reference
    return check


def _reaches(value: float, limit: float) -> bool:
    return value >= limit - ROUNDING * abs(limit)


def _bounds(rule: GateRule, value: float) -> list[_Clause]:
    clauses = []
    if rule.min is not None:
        passed = _reaches(value, rule.min)
        clauses.append(_Clause(passed, f"is {'not ' * passed}below the minimum {rule.min}"))
    if rule.max is not None:
        passed = _reaches(-value, -rule.max)
        clauses.append(_Clause(passed, f"is {'not ' * passed}above the maximum {rule.max}"))
    return clauses


def _against_earlier(
    connection: Connection, job: Record, outcome: Outcome, rule: GateRule, score: Score
) -> _Clause:
    # Imported here, so that a worker's own process loads SciPy only if such a gate is used.
    from tenfold.evaluation.metrics.registry import greater_is_better
    from tenfold.evaluation.statistics.noise import allowance

    rising = greater_is_better(rule.metric)
    if rule.not_worse_than in SERIES_REFERENCES:
        models = [rule.model] if rule.model else [result.model for result in outcome.results]
        earlier = in_series(connection, job, rule, models, rising)
        if earlier is None:
            first = "no earlier job with these labels, this model and this metric passed a gate"
            return _Clause(True, f"is the first of its series: {first}")
    elif (earlier := in_job(connection, job.project, rule)) is None:
        missing = f"job {rule.not_worse_than} has no such score, or has been deleted"
        return _Clause(False, f"cannot be compared: {missing}")
    noise = allowance(score, earlier.score, earlier.best_of)
    return _compared(score, earlier, noise, rule.tolerance or 0.0, 1 if rising else -1)


def _compared(
    score: Score, earlier: Reference, noise: float, tolerance: float, sign: int
) -> _Clause:
    assert score.value is not None
    limit = earlier.value - sign * (noise + tolerance)
    passed = _reaches(sign * score.value, sign * limit)
    words = (
        f"is {'not ' * passed}worse than {earlier.value:.6g} ({earlier.model} in job "
        f"{earlier.job_id}) by more than {noise:.3g} for noise and a tolerance of {tolerance:g}"
    )
    reference = GateReference(
        job_id=earlier.job_id, model=earlier.model, value=earlier.value, allowance=noise
    )
    return _Clause(passed, words, reference)
