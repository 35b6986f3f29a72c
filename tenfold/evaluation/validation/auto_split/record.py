"""What `auto` learned while it chose, stored beside the folds for the job's findings."""

from collections.abc import Iterable

from tenfold.spec.base import Report
from tenfold.spec.scores import Finding

SUSPICIONS = ("possible_groups", "possible_time_order")


class SplitChoice(Report):
    finding: Finding | None = None
    harmless: list[str] = []
    """Columns that look like an entity or a time, but by which random folds did not flatter."""

    def added_to(self, findings: Iterable[Finding]) -> list[Finding]:
        """The findings with this one, and without suspicions that a measurement has answered."""
        kept = [each for each in findings if not self._answers(each)]
        return kept if self.finding is None else [self.finding, *kept]

    def _answers(self, finding: Finding) -> bool:
        columns = set(finding.columns)
        return finding.code in SUSPICIONS and bool(columns) and columns <= set(self.harmless)
