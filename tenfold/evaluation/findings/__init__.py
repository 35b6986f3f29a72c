"""What may be wrong with an evaluation, as far as the data and the folds show."""

from tenfold.evaluation.findings.checks import data_findings

__all__ = ["data_findings"]
