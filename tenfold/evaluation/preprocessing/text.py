"""Free text for `auto`: TF-IDF of words, reduced to a few dense columns."""

from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.preprocessing.auto import TEXT_COMPONENTS

MIN_DOCUMENTS = 2
# Scripts without spaces (Thai, kana, Chinese) have no words to find, so each letter stands as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff"
WORD = rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+"


def embedded(
    column: Column, data: Data, seed: int, train: Ints, test: Ints
) -> tuple[Floats, Floats]:
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfTransformer

    if (WORD, column.name) not in data.memo:
        data.memo[WORD, column.name] = _word_counts(column)
    counts = data.memo[WORD, column.name]
    # Counting is done once; the vocabulary is still the training rows' alone.
    vocabulary = np.flatnonzero(np.bincount(counts[train].indices) >= MIN_DOCUMENTS)
    if not len(vocabulary):
        return np.empty((len(train), 0)), np.empty((len(test), 0))
    weighting = TfidfTransformer(sublinear_tf=True)
    fitted = weighting.fit_transform(counts[train][:, vocabulary])
    held = weighting.transform(counts[test][:, vocabulary])
    if len(vocabulary) <= TEXT_COMPONENTS:
        return fitted.toarray(), held.toarray()
    reduction = TruncatedSVD(TEXT_COMPONENTS, random_state=seed)
    return reduction.fit_transform(fitted), reduction.transform(held)


def _word_counts(column: Column) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    # The vectorizer refuses a column without a word, so one more document supplies it.
    documents = [*column.arrow.fill_null("").to_pylist(), "a"]
    return CountVectorizer(token_pattern=WORD).fit_transform(documents)[:-1]
