"""y: its classes, and the values in which it is sent."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from tenfold_client.errors import cannot_send
from tenfold_client.scikit.table import is_tidy


class Target:
    def __init__(self, y: Any, estimator: Any, *, as_codes: bool = False) -> None:
        """For probabilities and scores, `cross_val_predict` fits the estimator to class codes."""
        if y is None or not (is_classifier(estimator) or is_regressor(estimator)):
            remedy = "The service scores classifiers and regressors."
            raise cannot_send("a job without y, or another kind of estimator", remedy)
        self.given, values = y, np.asarray(y)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim != 1:
            raise cannot_send(f"a y of shape {values.shape}", "Give one target for each row.")
        if pd.isna(values).any():
            raise cannot_send("a y with missing values", "Drop those rows.")
        if as_codes:
            values = pd.factorize(values, sort=True)[0]
        self.values = self.sent = values
        self.classes = self.codes = np.empty(0, dtype=int)
        self.is_text = values.dtype.kind not in "biuf"
        if is_classifier(estimator):
            self.codes, self.classes = pd.factorize(values, sort=True)
            self.classes = self.classes.astype(values.dtype)
        labels = self.classes.tolist()
        if self.is_text:
            if not labels or not all(isinstance(each, str) for each in labels):
                raise cannot_send(f"a y of dtype {values.dtype}", "Give numbers, or text labels.")
            if not all(map(is_tidy, labels)):  # A parameter that names one is then refused.
                labels = [f"class {at:04}" for at in range(len(labels))]
            self.sent = pd.Categorical.from_codes(self.codes, labels)
        elif any(label % 1 for label in labels):
            raise cannot_send("fractions as a classifier's y", "Give labels.")
        # scikit-learn's `pos_label` is 1. Without that label, scorers that still run take the last.
        self.positive_label = (labels[labels[0] != 1]) if len(labels) == 2 else None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def to_split(self) -> Any:
        """scikit-learn's splitters make the same folds from codes as from labels, and sooner."""
        return self.codes if len(self.classes) else self.values

    @property
    def is_coded(self) -> bool:
        """Whether its labels are the class codes to which the service fits an estimator."""
        return bool(self.classes.tolist() == [*range(len(self.classes))])

    @property
    def lacks_label_one(self) -> bool:
        return len(self.classes) == 2 and 1 not in self.classes.tolist()
