"""A gate's checks before they are judged, which is how they stay if the job does not succeed."""

from collections.abc import Sequence

from tenfold.automation.gates.judged import judged_score
from tenfold.spec.gate import GateCheck, GateRule, GateVerdict
from tenfold.spec.job import Outcome, Status


def blank_check(rule: GateRule, outcome: Outcome, reason: str = "") -> GateCheck:
    check = GateCheck(metric=rule.metric, model=rule.model, value=None, passed=False, reason=reason)
    if rule.metric is None:
        check.code = "allow" if rule.min_rows is None else "min_rows"
    elif judged := judged_score(outcome, rule.metric, rule.model):
        check.model, check.value, check.basis = judged.model, judged.score.value, judged.basis
    return check


def unjudged(rules: Sequence[GateRule], outcome: Outcome, status: Status) -> GateVerdict:
    reason = f"The job's status is {status}, so no rule can pass."
    return GateVerdict(passed=False, checks=[blank_check(rule, outcome, reason) for rule in rules])
