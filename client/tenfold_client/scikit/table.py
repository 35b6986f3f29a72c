"""X and y as one table, in which the service finds the values that scikit-learn would."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from tenfold_client.documents import Json
from tenfold_client.errors import cannot_send
from tenfold_client.request.estimators import READ_CATEGORY_DTYPES

ONLY_COLUMN = "x0"


@dataclass(frozen=True)
class UploadTable:
    frame: pd.DataFrame
    y: Any
    """As the caller gave it. In `frame`, labels that are text may be tidied."""
    target: str
    weight: str | None
    text_columns: list[str]

    def spare_name(self, name: str) -> str:
        return _spare_name(name, self.frame)


@dataclass(frozen=True)
class Usage:
    """What a model does with its columns, so far as that decides how they can be sent."""

    estimator: str
    words: set[str]
    """Every string in its JSON."""
    documents: set[str]
    """The columns that go to a vectorizer, which alone takes a name and not a list of them."""

    @classmethod
    def of(cls, model: Json) -> "Usage":
        parts = list(_everything_in(model))
        documents = {ONLY_COLUMN} if model["preprocess"] != "none" else set()
        for part in parts:
            match part:
                case [str(), {"estimator": _}, str(column)]:
                    documents.add(column)
        return cls(model["estimator"], {part for part in parts if isinstance(part, str)}, documents)

    def has(self, *name_parts: str) -> bool:
        return any(part in word for word in self.words for part in name_parts)


def _everything_in(value: object) -> Iterator[object]:
    yield value
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _everything_in(item)


def make_table(X: Any, y: Any, weights: Any, model: Json) -> UploadTable:
    """Rows are matched by position, whatever their index."""
    frame, labels = _features(X), _target(y)
    target = _spare_name(str(getattr(y, "name", None) or "target"), frame)
    frame[target] = labels
    usage = Usage.of(model)
    for name, column in list(frame.items()):
        if not isinstance(column.dtype, np.dtype) or column.dtype.kind in "OSU":
            frame[name] = _plain(column, usage)
    text_columns = [str(name) for name, dtype in frame.dtypes.items() if dtype == "string"]
    weight = None if weights is None else _spare_name("weight", frame)
    if weight:
        frame[weight] = np.asarray(weights, dtype=float)
    return UploadTable(frame, labels, target, weight, text_columns)


def _spare_name(name: str, frame: pd.DataFrame) -> str:
    taken = {str(each).strip().casefold() for each in frame.columns}
    while name.strip().casefold() in taken:
        name += "_"
    return name


def _features(X: Any) -> pd.DataFrame:
    if issparse(X):
        raise cannot_send("a sparse X", "Pass X.toarray(), or put the encoder in a Pipeline.")
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns):
        if X.columns.has_duplicates:
            raise cannot_send("an X in which two columns have one name", "Rename them.")
        return X.reset_index(drop=True).copy()
    if not isinstance(X, pd.DataFrame | pd.Series | np.ndarray):
        X = np.asarray(X, dtype=object)
    if X.ndim > 2:
        raise cannot_send(f"an X of {X.ndim} dimensions", "Give one row for each sample.")
    frame = pd.DataFrame(X).reset_index(drop=True)
    return frame.set_axis([f"x{at}" for at in range(frame.shape[1])], axis=1).copy()


def _target(y: Any) -> Any:
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise cannot_send(f"a y of shape {labels.shape}", "Give one target for each row.")
    if pd.isna(labels).any():
        raise cannot_send("a y with missing values", "Drop those rows.")
    return labels


def _plain(column: pd.Series, usage: Usage) -> pd.Series:
    """Numbers, text, or a category where the estimator treats that dtype in its own way."""
    what = f"the column {column.name!r}"
    imputed = usage.has("Imputer", "MissingIndicator")
    if imputed and column.dtype == object and any(value is None for value in column):
        remedy = "scikit-learn's imputers skip None, and the service's would not. Use np.nan."
        raise cannot_send(f"{what}, which holds None", remedy)
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.cat.categories
        if levels.inferred_type != "string" and usage.has(*READ_CATEGORY_DTYPES):
            if not usage.estimator.startswith(READ_CATEGORY_DTYPES):
                remedy = "Parts of this estimator may read it two ways. Make it text or numbers."
                raise cannot_send(f"{what}, a category of numbers", remedy)
            # Categories travel as text, in which 10 would sort before 2.
            return column.cat.rename_categories([f"{at:09}" for at in levels.argsort().argsort()])
        column = column.astype(object)
    kind = pd.api.types.infer_dtype(column)
    if kind in ("mixed", "mixed-integer", "bytes"):
        raise cannot_send(f"{what}, whose values are of mixed types", "Convert it to one type.")
    if kind != "string":
        return pd.to_numeric(column) if kind in ("decimal", "mixed-integer-float") else column
    is_document = column.name in usage.documents
    if is_document and not usage.words & {"char", "char_wb", "token_pattern"}:
        column = column.mask(column.str.strip() == "", ".")  # Still no words, but not missing.
    values = sorted(column.dropna().unique())
    for value in _altered_texts(values, usage) if is_document else _altered_labels(values):
        remedy = "The service trims text, composes its accents and reads '' as missing. Tidy it."
        raise cannot_send(f"{what} with the value {value!r:.80}", remedy)
    return column.astype("string")


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\N{NO-BREAK SPACE}", " ").strip())


def _altered_labels(labels: list[str]) -> Iterator[str]:
    """Tidying does no harm while the labels stay apart, in order, and present."""
    for before, label in pairwise(["", *labels]):
        if _tidied(before) >= _tidied(label):
            yield label


def _altered_texts(texts: list[str], usage: Usage) -> Iterator[str]:
    """Spaces matter only to a vectorizer of characters."""
    seen = str if "char" in usage.words else str.split
    return (text for text in texts if not text.strip() or seen(text) != seen(_tidied(text)))
