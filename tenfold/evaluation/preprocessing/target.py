"""Target encoding for `auto`'s categories of many levels.

scikit-learn's TargetEncoder cannot encode from the past alone, and gives an unseen level the mean
of the other inner folds, which a tree turns against the target. Here an unseen level is 0.
"""

from collections.abc import Sequence

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators.inner_splits import inner_splits

SMOOTHING_ROWS = 5
INNER_FOLDS = 5
MAX_CLASSES = 20


def target_encoded(
    columns: Sequence[Ints], data: Data, seed: int, train: Ints, test: Ints
) -> list[tuple[Floats, Floats]]:
    """No training row's encoding has seen its own target, its group's, or a later row's."""
    if not columns:
        return []
    targets = _standard_targets(data, data.y[train])
    splits = inner_splits(data, train, INNER_FOLDS, seed=seed)
    encoded = []
    for codes in columns:
        known, fitted = codes[train], np.zeros_like(targets)
        for source, receiving in splits:
            fitted[receiving] = _effects(known[source], targets[source], known[receiving])
        encoded.append((fitted, _effects(known, targets, codes[test])))
    return encoded


def _standard_targets(data: Data, y: Floats | Ints) -> Floats:
    """The target, or an indicator for each of the commonest classes, with unit variance."""
    if data.task == "regression":
        targets = y[:, None]
    elif len(data.classes) == 2:
        targets = y[:, None] == 1
    else:
        commonest = np.argsort(-np.bincount(y.astype(np.int64)), kind="stable")[:MAX_CLASSES]
        targets = y[:, None] == np.sort(commonest)
    spread = targets.std(axis=0)
    scaled: Floats = targets / np.where(spread > 0, spread, 1.0)
    return scaled


def _effects(codes: Ints, targets: Floats, wanted: Ints) -> Floats:
    """How far each wanted level's mean lies from the overall mean, shrunk toward 0."""
    size = int(wanted.max()) + 1
    counts = np.bincount(codes, minlength=size)[wanted] + SMOOTHING_ROWS
    sums = [np.bincount(codes, each - each.mean(), size)[wanted] for each in targets.T]
    return np.column_stack(sums) / counts[:, None]
