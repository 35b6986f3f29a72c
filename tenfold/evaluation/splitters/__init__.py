"""From a request's `cv` and the data to folds."""

from tenfold.evaluation.splitters.base import SplitSize
from tenfold.evaluation.splitters.holdout import set_aside
from tenfold.evaluation.splitters.packing import pack_folds, unpack_folds
from tenfold.evaluation.splitters.registry import make_folds, measure, settle

__all__ = [
    "SplitSize",
    "make_folds",
    "measure",
    "pack_folds",
    "set_aside",
    "settle",
    "unpack_folds",
]
