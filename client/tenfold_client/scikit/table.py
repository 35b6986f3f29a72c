"""X and y as one table, in which the service finds the values that scikit-learn would."""

import unicodedata
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from tenfold_client.errors import cannot_send

READ_CATEGORY_DTYPES = ("HistGradientBoosting", "LGBM", "XGB")


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    y: Any
    """As the caller gave it. In `frame`, labels that are text may be tidied."""
    target: str
    weight: str | None
    text_columns: list[str]

    def spare_name(self, name: str) -> str:
        return _spare_name(name, self.frame)


def make_table(X: Any, y: Any, weights: Any, classes_used: set[str]) -> Table:
    """Rows are matched by position, whatever their index."""
    frame, labels = _features(X), _target(y)
    text_columns = []
    for at, (name, column) in enumerate(list(frame.items())):
        if not isinstance(column.dtype, np.dtype) or column.dtype.kind in "OSU":
            frame.isetitem(at, column := _plain(column, f"the column {name!r}", classes_used))
        if isinstance(column.dtype, pd.StringDtype):
            text_columns.append(str(name))
    target = _spare_name(str(getattr(y, "name", None) or "target"), frame)
    frame[target] = _plain(pd.Series(labels), "y", set())
    if isinstance(frame[target].dtype, pd.StringDtype):
        text_columns.append(target)
    weight = None if weights is None else _spare_name("weight", frame)
    if weight:
        frame[weight] = np.asarray(weights, dtype=float)
    return Table(frame, labels, target, weight, text_columns)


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


def _plain(column: pd.Series, what: str, classes_used: set[str]) -> pd.Series:
    """Numbers, text, or a category where the estimator treats that dtype in its own way."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.cat.categories
        if levels.inferred_type != "string" and _uses(classes_used, *READ_CATEGORY_DTYPES):
            # Categories travel as text, in which 10 would sort before 2.
            ranks = levels.argsort().argsort()
            return column.cat.rename_categories([f"{rank:09}" for rank in ranks])
        column = column.astype(object)
    kind = pd.api.types.infer_dtype(column)
    if kind in ("mixed", "mixed-integer", "bytes"):
        raise cannot_send(f"{what}, whose values are of mixed types", "Convert it to one type.")
    imputed = _uses(classes_used, "Imputer", "MissingIndicator")
    if imputed and column.dtype == object and any(value is None for value in column):
        remedy = "scikit-learn's imputers skip None, and the service's would not. Use np.nan."
        raise cannot_send(f"{what}, which holds None", remedy)
    if kind != "string":
        return pd.to_numeric(column) if kind in ("decimal", "mixed-integer-float") else column
    if not _uses(classes_used, "Vectorizer"):
        _refuse_untidy_labels(column, what)
    return column.astype("string")


def _uses(classes_used: set[str], *parts: str) -> bool:
    return any(part in name for name in classes_used for part in parts)


def _refuse_untidy_labels(column: pd.Series, what: str) -> None:
    """The service trims labels and reads an empty one as missing. That must change nothing."""
    labels = ["", *sorted(column.dropna().unique())]
    tidied = [unicodedata.normalize("NFC", each.replace("\xa0", " ").strip()) for each in labels]
    for (before, after), label in zip(pairwise(tidied), labels[1:], strict=True):
        if before >= after:
            remedy = "The service would trim it, or read it as missing. Tidy the labels first."
            raise cannot_send(f"{what} with the label {label!r:.80}", remedy)
