"""The two encoders of `auto` that scikit-learn lacks. Importing this imports scikit-learn."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from tenfold_client.model.derivations import TEXT_COMPONENTS, Floats

Ints = NDArray[np.int64]

SMOOTHING_ROWS = 5
MIN_DOCUMENTS = 2
# Scripts without spaces (Thai, kana, Chinese) have no words to find, so each letter stands as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff"
WORD = rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+"


class LevelEffects(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Target encoding of level codes, cross-fitted over `splits`. An unseen level is 0.

    scikit-learn's TargetEncoder cannot encode from the past alone, and gives an unseen level the
    mean of the other inner folds, which a tree turns against the target.
    """

    def __init__(self, targets: Floats, splits: Sequence[tuple[Ints, Ints]]) -> None:
        self.targets, self.splits = targets, splits

    def fit(self, codes: Ints, _: object = None) -> "LevelEffects":
        self.effects_ = [_effects(column, self.targets) for column in codes.T]
        return self

    def fit_transform(self, codes: Ints, _: object = None) -> Floats:
        encoded = [np.zeros_like(self.targets) for _ in codes.T]
        for column, out in zip(codes.T, encoded, strict=True):
            for source, receiving in self.splits:
                effects = _effects(column[source], self.targets[source])
                out[receiving] = effects.take(column[receiving], axis=0, mode="clip")
        self.fit(codes)
        return np.hstack(encoded)

    def transform(self, codes: Ints) -> Floats:
        pairs = zip(self.effects_, codes.T, strict=True)
        return np.hstack([effects.take(column, axis=0, mode="clip") for effects, column in pairs])


def _effects(codes: Ints, targets: Floats) -> Floats:
    """How far each level's mean lies from the overall mean, shrunk toward 0; then a row of 0."""
    size = int(codes.max()) + 2
    counts = np.bincount(codes, minlength=size) + SMOOTHING_ROWS
    sums = [np.bincount(codes, each - each.mean(), size) for each in targets.T]
    return np.column_stack(sums) / counts[:, None]


class WordCounts(CountVectorizer):  # type: ignore[misc]
    """Accepts documents without any word, which CountVectorizer refuses."""

    def fit_transform(self, documents: Sequence[str], _: object = None) -> Any:
        return super().fit_transform([*documents, "a"])[:-1]


class WordComponents(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Word counts, weighted by TF-IDF and reduced to a few dense columns: none, without words."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def fit(self, counts: Any, _: object = None) -> "WordComponents":
        self.fit_transform(counts)
        return self

    def fit_transform(self, counts: Any, _: object = None) -> Any:
        self.words_ = np.flatnonzero(np.bincount(counts.indices) >= MIN_DOCUMENTS)
        self.weighting_ = TfidfTransformer(sublinear_tf=True)
        self.reduction_ = TruncatedSVD(TEXT_COMPONENTS, random_state=self.seed)
        return self._reduce(counts, self.weighting_.fit_transform, self.reduction_.fit_transform)

    def transform(self, counts: Any) -> Any:
        return self._reduce(counts, self.weighting_.transform, self.reduction_.transform)

    def forget_rare_words(self, counter: WordCounts) -> None:
        """Leave the counter before it with only the words that are used, or else with any one."""
        used = counter.get_feature_names_out()[self.words_].tolist()
        counter.vocabulary_ = {word: at for at, word in enumerate(used or ["a"])}
        self.words_ = np.arange(len(used))

    def _reduce(self, counts: Any, weigh: Any, reduce: Any) -> Any:
        if not len(self.words_):
            return np.empty((counts.shape[0], 0))
        weighted = weigh(counts[:, self.words_])
        return reduce(weighted) if len(self.words_) > TEXT_COMPONENTS else weighted.toarray()
