"""`auto` in NumPy, to the bit, without a pipeline's checks and copies."""

from copy import copy
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.engines.quick.steps import QuickSteps
from tenfold.evaluation.engines.quick.transformers import standardize
from tenfold.evaluation.preprocessing.auto import plan_of
from tenfold.evaluation.preprocessing.inputs import KEPT_CELLS, Preprocessor, RawFeatures, TrainSet
from tenfold.evaluation.preprocessing.pipeline import Preprocess
from tenfold.evaluation.preprocessing.steps import Steps
from tenfold.evaluation.preprocessing.target_encoding import level_effects

_SCALED_AT_ONCE = 1_000_000  # Cells: bounds the temporary copy that scaling makes.


def quick_preprocessor(
    preprocess: Preprocess, data: Data, seed: int, *, named: bool = False
) -> Preprocessor:
    """Like `preprocessor`, but for rows of `data` only."""
    if preprocess == "auto":
        return _QuickAuto(data, seed)
    if preprocess == "none" or not preprocess:
        return Steps([], data, seed, named=named)
    return QuickSteps(preprocess, data, seed, named=named)


class _QuickAuto:
    def __init__(self, data: Data, seed: int) -> None:
        self._data, self._seed, self._plan = data, seed, plan_of(data)
        numbers = self._plan.numbers
        self._with_gaps = [at for at, values in enumerate(numbers) if np.isnan(values.min())]

    def fit_transform(self, train: TrainSet) -> Any:
        plan, rows = self._plan, train.features.rows
        # As in MissingIndicator, a number gets its indicator only if a training row lacks it.
        flagged = [(codes, np.array([0])) for codes in plan.missing if not codes[rows].all()]
        seen = [(codes, np.flatnonzero(np.bincount(codes[rows]))) for codes in plan.one_hot]
        self._indicators = flagged + seen
        self._medians = [_median(plan.numbers[at][rows]) for at in self._with_gaps]
        self._encoders = self._new_encoders(train) if plan.target_encoded or plan.texts else []
        encoded = [encoder.fit_transform(given[rows]) for encoder, given in self._encoders]
        matrix = self._assemble(rows, encoded)
        scaled, step = len(plan.numbers) + len(flagged), max(1, _SCALED_AT_ONCE // len(rows))
        chunks = [slice(start, min(start + step, scaled)) for start in range(0, scaled, step)]
        self._scaling = [(chunk, *standardize(matrix[:, chunk])) for chunk in chunks]
        return matrix

    def transform(self, features: RawFeatures) -> Any:
        rows = features.rows
        matrix = self._assemble(
            rows, [each.transform(given[rows]) for each, given in self._encoders]
        )
        for chunk, mean, scale in self._scaling:
            matrix[:, chunk] -= mean
            matrix[:, chunk] /= scale
        return matrix

    def _new_encoders(self, train: TrainSet) -> list[tuple[Any, Any]]:
        """The pipeline's own encoders, each with its input for the whole table."""
        from tenfold_client.model.encoders import WordComponents

        plan = self._plan
        encoders: list[tuple[Any, Any]] = []
        if plan.target_encoded:
            effects = level_effects(train, self._seed)
            encoders += [(copy(effects), codes[:, None]) for codes in plan.target_encoded]
        return encoders + [(WordComponents(self._seed), self._counts(each)) for each in plan.texts]

    def _counts(self, column: Column) -> Any:
        """Words are counted once. The vocabulary is still the training rows' alone."""
        from tenfold_client.model.encoders import WORD, WordCounts

        memo, key = self._data.memo, (WordCounts, column.name)
        if key not in memo:
            documents = column.arrow.fill_null("").to_pylist()
            memo[key] = WordCounts(token_pattern=WORD).fit_transform(documents)
        return memo[key]

    def _assemble(self, rows: Ints, encoded: list[Floats]) -> Floats:
        """Column-major and with its gaps filled, but not yet scaled."""
        at = len(self._plan.numbers)
        width = at + sum(len(levels) for _, levels in self._indicators)
        width += sum(part.shape[1] for part in encoded)
        if not width:
            return np.zeros((len(rows), 1))
        columns = np.empty((width, len(rows)))
        self._gather_numbers(rows, columns[:at])
        for gapped, median in zip(self._with_gaps, self._medians, strict=True):
            columns[gapped][np.isnan(columns[gapped])] = median
        for codes, levels in self._indicators:
            columns[at : at + len(levels)] = levels[:, None] == codes[rows]
            at += len(levels)
        if encoded:
            np.concatenate(encoded, axis=1, out=columns[at:].T)
        return columns.T

    def _gather_numbers(self, rows: Ints, out: Floats) -> None:
        """`take` writes straight to `out` only when it need not check the rows, hence "clip"."""
        data, numbers = self._data, self._plan.numbers
        if not 0 < len(numbers) * len(data) <= KEPT_CELLS:
            for values, column in zip(numbers, out, strict=True):
                values.take(rows, out=column, mode="clip")
            return
        if _QuickAuto not in data.memo:
            data.memo[_QuickAuto] = np.array(numbers)
        data.memo[_QuickAuto].take(rows, axis=1, out=out, mode="clip")


def _median(values: Floats) -> float:
    present = values[~np.isnan(values)]
    return float(np.median(present, overwrite_input=True)) if len(present) else 0.0
