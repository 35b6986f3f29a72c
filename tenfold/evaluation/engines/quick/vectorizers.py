"""Count and TF-IDF vectorizers, to the bit, with each document split into its terms only once.

A fold's vocabulary and weights still come from its training rows alone.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.engines.quick.transformers import new_csr, require
from tenfold.evaluation.estimators.nesting import is_a

KEPT_BYTES = 1 << 28
"""Once a table's terms take this much, those of any further analyzer are not kept."""
_TERM_BYTES = 150
_ANALYZER = ("analyzer", "ngram_range", "token_pattern", "stop_words", "lowercase", "strip_accents")
_WEIGHTING = ("norm", "use_idf", "smooth_idf", "sublinear_tf")


class _Corpus:
    """The documents that have been seen, each as the numbers of its terms."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._numbers = defaultdict[str, int](count().__next__)
        self._tokens, self._ends = array("i"), array("i", [0])
        self._terms = pa.array([], pa.large_string())
        self._alphabetical = np.empty(0, dtype=np.int64)

    @property
    def size(self) -> int:
        return len(self._numbers) * _TERM_BYTES + len(self._tokens) * self._tokens.itemsize

    def tokens(self, documents: Iterable[str], analyze: Callable[[str], list[str]]) -> Any:
        """A row for each, with an entry for each of its terms in turn, repeats included."""
        places, number, documents = self._places, self._numbers.__getitem__, [*documents]
        for document in documents:
            if document not in places:
                self._tokens.extend(map(number, analyze(document)))
                self._ends.append(len(self._tokens))
                places[document] = len(places)
        parts = np.ones(len(self._tokens), np.bool_), *map(np.asarray, (self._tokens, self._ends))
        whole = sparse.csr_array(parts, shape=(len(places), len(self._numbers)))
        return whole[np.fromiter(map(places.__getitem__, documents), np.int64, len(documents))]

    def alphabetical(self) -> Ints:
        """The numbers of all the terms. UTF-8 sorts as Python's text does."""
        if new := [*islice(self._numbers, len(self._terms), None)]:
            self._terms = pa.concat_arrays([self._terms, pa.array(new, self._terms.type)])
            self._alphabetical = pc.sort_indices(self._terms).to_numpy().astype(np.int64)
        return self._alphabetical


def _corpus(vectorizer: Any, data: Data) -> _Corpus:
    kept: dict[str, _Corpus] = data.table_memo.setdefault(_Corpus, {})
    key = repr([getattr(vectorizer, name) for name in _ANALYZER])
    if sum(each.size for each in kept.values()) < KEPT_BYTES:
        kept.setdefault(key, _Corpus())
    return kept.get(key) or _Corpus()


def is_plain_vectorizer(given: Any) -> bool:
    """Whether it learns its vocabulary from text, and has no setting that it would warn of."""
    if not is_a(given, "CountVectorizer", "TfidfVectorizer"):
        return False
    usual, (shortest, longest) = type(given)(), given.ngram_range
    unchanged = ["input", "vocabulary", "tokenizer", "preprocessor"]
    unchanged += [] if given.analyzer == "word" else ["stop_words", "token_pattern"]
    return (
        all(getattr(given, name) == getattr(usual, name) for name in unchanged)
        and isinstance(given.analyzer, str)
        and given.dtype in (usual.dtype, np.float64, np.float32)
        and shortest <= longest
    )


class QuickVectorizer:
    def __init__(self, given: Any, data: Data) -> None:
        """`given` is scikit-learn's, and is only asked for its analyzer."""
        from sklearn.feature_extraction.text import TfidfTransformer

        self._given, self._corpus = given, _corpus(given, data)
        self._analyze, self._weighting = given.build_analyzer(), None
        if is_a(given, "TfidfVectorizer"):
            self._weighting = TfidfTransformer(**{key: getattr(given, key) for key in _WEIGHTING})

    def fit_transform(self, documents: Iterable[str]) -> Any:
        tokens = self._corpus.tokens(documents, self._analyze)
        # scikit-learn leaves a row's entries, and so its sums, in the order in which the
        # training rows first used their terms.
        first_use = np.full(tokens.shape[1], tokens.nnz, dtype=np.int32)
        np.minimum.at(first_use, tokens.indices, np.arange(tokens.nnz, dtype=np.int32))
        by_first_use = np.argsort(first_use)[: np.count_nonzero(first_use < tokens.nnz)]
        place = _places(by_first_use, tokens.shape[1])
        counts = self._counted(tokens, place, len(by_first_use))

        terms = self._corpus.alphabetical()
        terms = terms[place[terms] >= 0]
        self._terms = terms[self._kept(counts, place[terms])]
        counts = _renumbered(counts, _places(place[self._terms], len(terms)), len(self._terms))
        if self._weighting is not None:
            self._weighting.fit(counts)
        return self._weighted(counts)

    def transform(self, documents: Iterable[str]) -> Any:
        tokens = self._corpus.tokens(documents, self._analyze)
        place = _places(self._terms, tokens.shape[1])
        return self._weighted(self._counted(tokens, place, len(self._terms)))

    def _counted(self, tokens: Any, place: NDArray[np.int32], width: int) -> Any:
        counts = _renumbered(tokens, place, width).tocsc().tocsr()  # Quicker than sorting each row.
        counts.data = counts.data.astype(self._given.dtype)
        counts.sum_duplicates()
        if self._given.binary:
            counts.data.fill(1)
        return counts

    def _kept(self, counts: Any, columns: NDArray[np.int32]) -> Ints:
        """Which of these columns `min_df`, `max_df` and `max_features` leave."""
        given, (rows, width) = self._given, counts.shape
        low, high = (n if isinstance(n, int) else n * rows for n in (given.min_df, given.max_df))
        documents = np.bincount(counts.indices, minlength=width)[columns]
        kept = np.flatnonzero((low <= documents) & (documents <= high))
        require(len(kept))
        if given.max_features is not None and len(kept) > given.max_features:
            totals = np.asarray(counts.sum(axis=0)).ravel()[columns[kept]]
            kept = np.sort(kept[(-totals).argsort()[: given.max_features]])
        return kept

    def _weighted(self, counts: Any) -> Any:
        return counts if self._weighting is None else self._weighting.transform(counts, copy=False)


def _places(chosen: NDArray[Any], size: int) -> NDArray[np.int32]:
    """Each number's position in `chosen`, or -1."""
    places = np.full(size, -1, dtype=np.int32)
    places[chosen] = np.arange(len(chosen))
    return places


def _renumbered(matrix: Any, places: NDArray[np.int32], width: int) -> Any:
    """Without the columns that have no place. The entries keep their order."""
    columns, values, ends = places[matrix.indices], matrix.data, matrix.indptr
    if len(dropped := np.flatnonzero(columns < 0)):
        columns, values = np.delete(columns, dropped), np.delete(values, dropped)
        ends = ends - dropped.searchsorted(ends).astype(ends.dtype)
    return new_csr(values, columns, ends, width)
