"""Rough seconds on one core. They choose routes and size units, and so need only be in scale."""

from tenfold.evaluation.engines.shortcuts.blocks import FoldSize


def refitting(size: FoldSize, width: int) -> float:
    return 1e-3 + size.train * width * (1e-8 + 3e-11 * min(size.train, width))


def factoring(width: float) -> float:
    return 3e-5 + 1e-7 * width**2 + 1.5e-10 * width**3


def by_updates(size: FoldSize, width: int, models: int) -> float:
    return models * (size.test * width * 4e-8 + width**2 * 5e-10)


def by_sums(size: FoldSize, width: int, models: int) -> float:
    return factoring(width) + size.listed * width * (3e-9 + (width + models) * 4e-11)


def by_features(size: FoldSize, width: int) -> float:
    finding_a_basis = 3e-10 * width * size.train**2 if width > size.train else 0.0
    return refitting(size, width) + finding_a_basis + factoring(min(width, size.train))
