"""Everyday transformers in NumPy, to the bit. Each leaves what is unusual to scikit-learn."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tenfold.evaluation.core.arrays import Bools, Floats, Ints, offsets_of
from tenfold.evaluation.engines.quick.drafts import Draft, Levels, with_level

_EPSILON = np.finfo(np.float64).eps


class UnusualFoldError(Exception):
    """scikit-learn would raise, warn or take another path on these rows."""


def require(condition: Any) -> None:
    if not condition:
        raise UnusualFoldError


class QuickTransformer(ABC):
    def __init__(self, given: Any) -> None:
        """`given` is scikit-learn's, and is only read."""
        self._given = given

    @property
    def converts(self) -> bool:
        """Whether it does the same with integers as with floats."""
        return True

    @abstractmethod
    def serves(self, train: Draft) -> bool: ...

    @abstractmethod
    def fit(self, train: Draft) -> None: ...

    @abstractmethod
    def transform(self, draft: Draft) -> Any: ...

    def fit_transform(self, train: Draft) -> Any:
        self.fit(train)
        return self.transform(train)


def is_finite_matrix(values: Any) -> bool:
    is_matrix = isinstance(values, np.ndarray) and values.dtype == np.float64
    return bool(is_matrix and values.size and np.isfinite(values.sum()))


def new_csr(values: Any, indices: Any, offsets: Any, width: int) -> Any:
    """A sparse matrix of the class that scikit-learn is set to give."""
    from sklearn import get_config

    is_matrix = get_config().get("sparse_interface", "spmatrix") == "spmatrix"
    make = sparse.csr_matrix if is_matrix else sparse.csr_array
    return make((values, indices, offsets), shape=(len(offsets) - 1, width))


def scale_of(variance: Floats, mean: Floats, count: float | Floats) -> Floats:
    """The standard deviation, or 1 where the variance is within rounding error of nothing."""
    constant = variance <= count * _EPSILON * variance + (count * mean * _EPSILON) ** 2
    return np.sqrt(np.where(constant, 1.0, variance))


def standardize(train: Floats) -> tuple[Floats, Floats]:
    """Scale finite columns in place, and return their means and scales."""
    count = len(train)
    mean = train.sum(axis=0) / count
    train -= mean
    variance = (np.square(train).sum(axis=0) - train.sum(axis=0) ** 2 / count) / count
    scale = scale_of(variance, mean, count)
    train /= scale
    return mean, scale


def _without_infinity(draft: Draft) -> Floats:
    require(not np.isinf(draft.matrix).any())
    return draft.matrix


def _shifted_and_divided(draft: Draft, centre: Floats, scale: Floats) -> Draft:
    matrix = _without_infinity(draft)
    matrix -= centre
    matrix /= scale
    return draft


def _or_one(spread: Floats) -> Floats:
    return np.where(spread < 10 * _EPSILON, 1.0, spread)


class _StandardScaler(QuickTransformer):
    def serves(self, train: Draft) -> bool:
        does_both = self._given.with_mean and self._given.with_std
        return does_both and not train.levels and is_finite_matrix(train.matrix)

    def fit(self, train: Draft) -> None:
        """This scales them too."""
        self._mean, self._scale = standardize(train.matrix)

    def fit_transform(self, train: Draft) -> Draft:
        self.fit(train)
        return train

    def transform(self, draft: Draft) -> Draft:
        return _shifted_and_divided(draft, self._mean, self._scale)


class _MinMaxScaler(QuickTransformer):
    def serves(self, train: Draft) -> bool:
        low, high = self._given.feature_range
        return low < high and not train.levels and is_finite_matrix(train.matrix)

    def fit(self, train: Draft) -> None:
        low, high = map(float, self._given.feature_range)
        least = train.matrix.min(axis=0)
        spread = train.matrix.max(axis=0) - least
        self._scale = (high - low) / _or_one(spread)
        self._shift = low - least * self._scale

    def transform(self, draft: Draft) -> Draft:
        matrix = _without_infinity(draft)
        matrix *= self._scale
        matrix += self._shift
        if self._given.clip:
            matrix.clip(*self._given.feature_range, out=matrix)
        return draft


class _RobustScaler(QuickTransformer):
    def serves(self, train: Draft) -> bool:
        given, (low, high) = self._given, self._given.quantile_range
        is_usual = given.with_centering and given.with_scaling and not given.unit_variance
        has_range = 0 <= low <= high <= 100
        return is_usual and has_range and not train.levels and is_finite_matrix(train.matrix)

    def fit(self, train: Draft) -> None:
        ascending = np.sort(train.matrix, axis=0)
        self._centre = _medians(ascending, np.full(ascending.shape[1], len(ascending)))
        low, high = np.percentile(ascending, self._given.quantile_range, 0, overwrite_input=True)
        self._scale = _or_one(high - low)

    def transform(self, draft: Draft) -> Draft:
        return _shifted_and_divided(draft, self._centre, self._scale)


def _medians(ascending: Floats, present: Ints) -> Floats:
    middles = np.array([(present - 1) // 2, present // 2])
    medians: Floats = np.take_along_axis(ascending, middles, axis=0).sum(axis=0) / 2
    return medians


def is_plain_imputer(imputer: Any, levels: Sequence[Levels]) -> bool:
    """Whether it only fills the gaps, in columns that are all of a kind that it can fill."""
    labelled = [each is not None for each in levels]
    if imputer.strategy == "constant":
        kinds = (str,) if any(labelled) else (int, float)
        can_fill = imputer.fill_value is None or type(imputer.fill_value) in kinds
    else:
        can_fill = imputer.strategy == "most_frequent" or not any(labelled)
    fills_nan = isinstance(imputer.missing_values, float) and np.isnan(imputer.missing_values)
    is_uniform = all(labelled) or not any(labelled)
    is_built_in = isinstance(imputer.strategy, str)
    return can_fill and fills_nan and is_uniform and is_built_in and not imputer.add_indicator


def constant_fill(imputer: Any, values: Floats, levels: Levels) -> tuple[Levels, float]:
    """One column's new levels and its fill. Labels are renumbered in place."""
    if levels is None:
        return None, imputer.fill_value or 0
    label = "missing_value" if imputer.fill_value is None else imputer.fill_value
    return with_level(values, levels, label)


def most_frequent(values: Floats) -> float:
    """The smallest wins a tie."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return float(distinct[counts.argmax()])


class _SimpleImputer(QuickTransformer):
    @property
    def converts(self) -> bool:
        return self._given.strategy in ("mean", "median")

    def serves(self, train: Draft) -> bool:
        return is_plain_imputer(self._given, train.levels)

    def fit(self, train: Draft) -> None:
        matrix, strategy = train.matrix, self._given.strategy
        missing = np.isnan(matrix)
        present = len(matrix) - missing.sum(axis=0)
        require(present.all())
        if strategy == "mean":
            self._fills = np.where(missing, 0.0, matrix).sum(axis=0) / present
        elif strategy == "median":
            self._fills = _medians(np.sort(matrix, axis=0), present)
        elif strategy == "most_frequent":
            self._fills = np.array([most_frequent(line) for line in matrix.T])

    def transform(self, draft: Draft) -> Draft:
        matrix, levels = _without_infinity(draft), draft.levels
        if self._given.strategy == "constant":
            columns = zip(matrix.T, levels or [None] * matrix.shape[1], strict=True)
            new, fills = zip(*(constant_fill(self._given, *each) for each in columns), strict=True)
            self._fills, levels = np.array(fills, dtype=float), levels and new
        require(np.isfinite(self._fills).all())
        np.copyto(matrix, self._fills, where=np.isnan(matrix))
        return Draft(matrix, levels)


def learns_every_level(encoder: Any) -> bool:
    """Whether it encodes exactly the levels of the training rows, as 64-bit floats."""
    groups_rare = encoder.min_frequency is not None or encoder.max_categories is not None
    is_auto = isinstance(encoder.categories, str)
    return is_auto and not groups_rare and encoder.dtype is np.float64


def is_plain_one_hot(encoder: Any) -> bool:
    return learns_every_level(encoder) and isinstance(encoder.drop, str | None)


def drops_first(encoder: Any, levels: int) -> bool:
    return bool(encoder.drop == "first" or (encoder.drop == "if_binary" and levels == 2))


def ignores_unseen(encoder: Any) -> bool:
    """Whether a level that the training rows lack gets zeros, without an error or a warning."""
    return encoder.drop is None and encoder.handle_unknown in ("ignore", "infrequent_if_exist")


class _Encoder(QuickTransformer):
    def fit(self, train: Draft) -> None:
        self._seen = [np.unique(line) for line in _gaps_last(train)]

    def _codes(self, draft: Draft) -> tuple[Ints, Bools]:
        """By row and column: the level's position, and whether the training rows held it."""
        codes = np.empty(draft.matrix.shape, dtype=np.int64)
        known = np.empty(codes.shape, dtype=np.bool_)
        for at, (line, seen) in enumerate(zip(_gaps_last(draft), self._seen, strict=True)):
            codes[:, at] = found = seen.searchsorted(line)
            known[:, at] = seen.take(found, mode="clip") == line
        return codes, known


def _gaps_last(draft: Draft) -> Floats:
    """By column. A gap is a level too, and infinity stands for it because NaN equals nothing."""
    return np.fmin(_without_infinity(draft).T, np.inf, order="C")


class _OneHotEncoder(_Encoder):
    def serves(self, train: Draft) -> bool:
        return is_plain_one_hot(self._given)

    def transform(self, draft: Draft) -> Any:
        codes, is_set = self._codes(draft)
        require(ignores_unseen(self._given) or is_set.all())
        dropped = np.array([drops_first(self._given, len(seen)) for seen in self._seen])
        starts = offsets_of(np.array([len(seen) for seen in self._seen]) - dropped)
        is_set &= codes >= dropped
        codes += starts[:-1] - dropped
        indices, offsets = (
            codes[is_set].astype(np.int32),
            offsets_of(is_set.sum(axis=1)).astype(np.int32),
        )
        encoded = new_csr(np.ones(len(indices)), indices, offsets, starts[-1])
        return encoded if self._given.sparse_output else encoded.toarray()


class _OrdinalEncoder(_Encoder):
    def serves(self, train: Draft) -> bool:
        given, unseen = self._given, self._given.unknown_value
        if given.handle_unknown == "error":
            is_valid = unseen is None
        else:
            is_valid = _is_no_code(unseen) and (isinstance(unseen, int) or np.isnan(unseen))
        return is_valid and learns_every_level(given) and _is_no_code(given.encoded_missing_value)

    def transform(self, draft: Draft) -> Draft:
        codes, known = self._codes(draft)
        encoded = codes.astype(np.float64)
        encoded[np.isnan(draft.matrix)] = self._given.encoded_missing_value
        if not known.all():
            require(self._given.handle_unknown != "error")
            encoded[~known] = self._given.unknown_value
        return Draft(encoded)


def _is_no_code(value: Any) -> bool:
    return isinstance(value, int | float) and not value >= 0


QUICK_TRANSFORMERS: dict[str, type[QuickTransformer]] = {
    "StandardScaler": _StandardScaler,
    "MinMaxScaler": _MinMaxScaler,
    "RobustScaler": _RobustScaler,
    "SimpleImputer": _SimpleImputer,
    "OneHotEncoder": _OneHotEncoder,
    "OrdinalEncoder": _OrdinalEncoder,
}
