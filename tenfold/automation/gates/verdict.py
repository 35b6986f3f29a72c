"""Judging a gate, in a fit process, as that may read predictions. In any doubt, a rule fails."""

from dataclasses import dataclass

from tenfold.automation.gates.data_checks import failed_checks
from tenfold.automation.gates.judged import JudgedScore, judged_score
from tenfold.automation.gates.pairing import Contender, paired_comparison
from tenfold.automation.gates.references import Evidence, NoReference
from tenfold.automation.gates.unjudged import blank_check
from tenfold.evaluation.metrics.registry import metric_named
from tenfold.evaluation.statistics.gate_allowance import (
    allowance,
    has_lost_its_lead,
    luck_allowance,
    paired_allowance,
)
from tenfold.execution.opened import OpenedJob
from tenfold.spec.gate import Basis, GateCheck, GateReference, GateRule, GateVerdict
from tenfold.spec.job import Outcome
from tenfold.spec.metrics import as_requested
from tenfold.storage.job_ref import StoredRuns

# Rounding must not decide a gate: the mean of five scores of 0.9 can fall just short of 0.9.
ROUNDING = 1e-12
QUALIFIERS: dict[Basis, str] = {
    "final_test": " on the final test",
    "selected": ", less the luck of picking the best,",
    "cross_validation": "",
}


@dataclass(frozen=True)
class _Clause:
    """One condition of a rule. `words` finish a sentence about the score."""

    passed: bool
    words: str
    reference: GateReference | None = None


@dataclass(frozen=True)
class Judge:
    """For a job whose models all ran."""

    job: OpenedJob
    outcome: Outcome
    runs: StoredRuns
    evidence: Evidence

    def verdict(self) -> GateVerdict:
        job, evidence = self.job, self.evidence
        checks = [self._check(at, rule) for at, rule in enumerate(job.request.gate or ())]
        checks += failed_checks(job, self.outcome, evidence.table, evidence.earlier_tables)
        return GateVerdict(passed=all(check.passed for check in checks), checks=checks)

    def _check(self, position: int, rule: GateRule) -> GateCheck:
        check, rows = blank_check(rule, self.outcome), self.evidence.table.rows
        sentences: list[_Clause] = []
        if rule.metric is not None:
            metric = as_requested(rule.metric, self.job.request.metrics)
            judged = judged_score(self.outcome, metric, rule.model)
            sentences.append(self._of_score(position, rule, metric, judged))
            check.reference = sentences[0].reference
        if rule.min_rows is not None:
            enough = rows >= rule.min_rows
            words = (
                f"{rows:,} rows have a target, {'not ' * enough}below min_rows {rule.min_rows:,}"
            )
            sentences.append(_Clause(enough, words))
            check.value = check.value if rule.metric else rows
        if rule.allow is not None:
            sentences.append(_Clause(True, f"Allowed: {', '.join(rule.allow) or 'nothing'}"))
        check.passed = all(each.passed for each in sentences)
        check.reason = " ".join(f"{each.words.removesuffix('.')}." for each in sentences)
        return check

    def _of_score(
        self, position: int, rule: GateRule, metric: str, judged: JudgedScore | None
    ) -> _Clause:
        if judged is None or judged.score.value is None:
            why = judged.score.reason if judged else None
            return _Clause(False, f"There is no {metric} score to judge. {why or ''}".strip())
        value = judged.score.value
        clauses = _bounds(rule, value)
        if rule.not_worse_than is not None:
            clauses.append(self._against_other(position, rule, metric, self._contender(judged)))
        said = "; it ".join(clause.words for clause in clauses)
        words = f"{metric} {value:.6g}{QUALIFIERS[judged.basis]} {said}"
        return _Clause(all(clause.passed for clause in clauses), words, clauses[-1].reference)

    def _contender(self, judged: JudgedScore) -> Contender:
        return Contender(self.job, judged, judged.files_in(self.runs), self.evidence.table.rows)

    def _against_other(self, position: int, rule: GateRule, metric: str, own: Contender) -> _Clause:
        tolerance = rule.tolerance or 0.0
        if rule.champion is None:
            found = self.evidence.references[position]
            if isinstance(found, NoReference):
                return _Clause(found.passes, found.words)
            job = OpenedJob(found.job, self.job.store)
            earlier = Contender(job, found.judged, found.files, found.table_rows)
            return _compared(own, earlier, metric, tolerance, found.best_of)
        if rule.champion == own.judged.model:
            return _Clause(True, f"is that of {rule.champion} itself, which ranks first")
        champion = judged_score(self.outcome, metric, rule.champion)
        if champion is None or champion.score.value is None:
            return _Clause(False, f"cannot be compared: {rule.champion} has no such score")
        return _compared(own, self._contender(champion), metric, tolerance)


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


def _compared(
    own: Contender, other: Contender, name: str, tolerance: float, best_of: int = 1
) -> _Clause:
    metric, ours, theirs = metric_named(name), own.judged, other.judged
    value, earlier = ours.score.value, theirs.score.value
    assert value is not None
    assert earlier is not None
    unpaired = allowance(metric, theirs.score, best_of, other.rows / own.rows)
    comparison = paired_comparison(own, other, name)
    margin = paired_allowance(unpaired, comparison) if comparison else None
    noise = unpaired if margin is None else margin
    if margin is not None or theirs.luck is None:
        noise += luck_allowance(unpaired, (ours.luck or 0.0) - (theirs.luck or 0.0))
    why = " on the same rows" * (margin is not None)
    if has_lost_its_lead(metric, ours.score, theirs.score, best_of):
        noise, why = 0.0, ", as it has lost its lead over the baseline"
    sign = 1 if metric.greater_is_better else -1
    passed = _reaches(sign * value, sign * earlier - noise - tolerance)
    job_id = other.job.ref.id
    where = "this job" if other.job is own.job else f"job {job_id}"
    tolerated = f", plus a tolerance of {tolerance:g}" if tolerance else ""
    words = (
        f"is {'not ' * passed}worse than {earlier:.6g} ({theirs.model} in {where}) by more than "
        f"{noise:.3g} for noise{why}{tolerated}"
    )
    reference = GateReference(
        job_id=job_id,
        model=theirs.model,
        value=earlier,
        allowance=noise,
        basis=theirs.basis,
        paired=margin is not None,
    )
    return _Clause(passed, words, reference)
