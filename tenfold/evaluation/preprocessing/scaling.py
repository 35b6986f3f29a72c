"""StandardScaler's arithmetic, to the bit, without its validation and copies."""

import numpy as np

from tenfold.evaluation.core.arrays import Floats


def scale_of(variance: Floats, mean: Floats, count: float | Floats) -> Floats:
    """The standard deviation, or 1 where the variance is within rounding error of nothing."""
    rounding = count * np.finfo(np.float64).eps
    constant = variance <= rounding * variance + (count * mean * np.finfo(np.float64).eps) ** 2
    return np.sqrt(np.where(constant, 1.0, variance))


def standardize(train: Floats, test: Floats) -> None:
    """Scale both in place by the training rows, which must be finite."""
    count = len(train)
    mean = train.sum(axis=0) / count
    train -= mean
    variance = (np.square(train).sum(axis=0) - train.sum(axis=0) ** 2 / count) / count
    scale = scale_of(variance, mean, count)
    train /= scale
    test -= mean
    test /= scale
