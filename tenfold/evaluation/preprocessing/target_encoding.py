"""The targets and inner folds from which `auto` encodes a category of many levels."""

from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators.inner_splits import inner_splits
from tenfold.evaluation.preprocessing.inputs import TrainSet

INNER_FOLDS = 5
MAX_CLASSES = 20


def level_effects(train: TrainSet, seed: int) -> Any:
    """Unfitted. No training row's encoding will see its own target, its group's or a later one."""
    from tenfold_client.model.encoders import LevelEffects

    data, rows = train.features.data, train.features.rows
    splits = inner_splits(data, rows, INNER_FOLDS, seed=seed)
    return LevelEffects(_standard_targets(data, train.target), splits)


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
