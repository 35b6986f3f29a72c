"""Rank statistics of a single array, such as one column of a sample."""

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats


def ranks_of(values: Floats) -> Floats:
    """Mid-ranks, counted from 0.5."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[level]


def rank_correlation(a: Floats, b: Floats) -> float:
    """Spearman's, without its sign."""
    return float(abs(np.corrcoef(ranks_of(a), ranks_of(b))[0, 1]))


def auc(score: Floats, in_class: Bools) -> float:
    """NaN unless there are rows of both kinds."""
    size = in_class.sum()
    return float((ranks_of(score) @ in_class - size**2 / 2) / (size * (~in_class).sum()))
