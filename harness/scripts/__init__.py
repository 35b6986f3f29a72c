"""Calls of scikit-learn's `cross_validate` and its kin, as people write them."""

from harness.scripts import boosters, own_code, predictions, searches, splitters, tabular, text
from harness.scripts.script import SCRIPTS, Size

__all__ = ["SCRIPTS", "Size"]
__all__ += ["boosters", "own_code", "predictions", "searches", "splitters", "tabular", "text"]
