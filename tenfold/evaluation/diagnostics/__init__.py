"""Where a model is right and wrong, from its stored predictions."""

from tenfold.evaluation.diagnostics.report import diagnose

__all__ = ["diagnose"]
