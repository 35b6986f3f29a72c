"""The object in a model file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags
from sklearn.utils.metaestimators import available_if

from tenfold_client.model.columns import SavedColumn, read_columns
from tenfold_client.model.routing import dense, with_plain_names


@dataclass(repr=False, eq=False)
class SavedModel:
    """Predicts from a DataFrame with the dataset's own columns, in the dataset's own labels."""

    columns: list[SavedColumn]
    preprocessor: Any
    estimator: Any
    """Fitted on the preprocessor's output, and on codes for the classes."""
    needs_dense: bool
    classes_: Any = None
    """The labels, in the order of the columns of `predict_proba`. None for a regressor."""
    is_reversed: bool = False
    """Whether the estimator has the two classes the other way round."""
    positive_label: Any = None
    threshold: float | None = None
    """`predict` gives the positive label from this probability up."""
    hides_names: bool = False
    """Whether the estimator knows the columns as `x0`, `x1` and so on, if any name is unusual."""

    @property
    def feature_names_in_(self) -> Any:
        return np.array([column.name for column in self.columns], dtype=object)

    def transform(self, table: Any) -> Any:
        """What the estimator is given."""
        features = self.preprocessor.transform(read_columns(table, self.columns))
        features = with_plain_names(features) if self.hides_names else features
        return dense(features) if self.needs_dense else features

    def predict(self, table: Any) -> Any:
        if self.threshold is not None:
            positive = self.classes_.tolist().index(self.positive_label)
            clears = self.predict_proba(table)[:, positive] >= self.threshold
            return self.classes_[np.where(clears, positive, 1 - positive)]
        predicted = np.ravel(self.estimator.predict(self.transform(table)))
        if self.classes_ is None:
            return predicted.astype(np.float64)
        at = np.searchsorted(self.estimator.classes_, predicted)
        return self.classes_[1 - at if self.is_reversed else at]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, table: Any) -> Any:
        proba = self.estimator.predict_proba(self.transform(table)).astype(np.float64)
        return proba[:, ::-1] if self.is_reversed else proba

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, table: Any) -> Any:
        scores = self.estimator.decision_function(self.transform(table))
        return -scores if self.is_reversed else scores

    def __sklearn_tags__(self) -> Any:
        """So that scikit-learn's scorers take it."""
        if self.classes_ is None:
            return Tags("regressor", TargetTags(True), regressor_tags=RegressorTags())
        return Tags("classifier", TargetTags(True), classifier_tags=ClassifierTags())

    def __repr__(self) -> str:
        return f"SavedModel({self.estimator!r}, threshold={self.threshold})"
