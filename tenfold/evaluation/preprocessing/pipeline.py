"""The definition of a model's preprocessing. `auto` is a scikit-learn pipeline over a DataFrame."""

from typing import Any, Literal

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.preprocessing.auto import AutoPlan, Derivation, plan_of
from tenfold.evaluation.preprocessing.inputs import Preprocessor, RawFeatures, TrainSet
from tenfold.evaluation.preprocessing.steps import Steps
from tenfold.spec.models import Step

Preprocess = Literal["auto", "none"] | list[Step]

_UNSEEN_LEVEL = 2**31


def preprocessor(
    preprocess: Preprocess, data: Data, seed: int, *, named: bool = False
) -> Preprocessor:
    """`named`: the estimator picks columns by name, so untouched ones come as a DataFrame."""
    if preprocess == "auto":
        return AutoPreprocessor(plan_of(data), seed)
    return Steps([] if preprocess == "none" else preprocess, data, seed, named=named)


class AutoPreprocessor:
    def __init__(self, plan: AutoPlan, seed: int) -> None:
        self._plan, self._seed = plan, seed

    def fit_transform(self, train: TrainSet) -> Any:
        self.pipeline = auto_pipeline(self._plan, train, self._seed)
        return self.pipeline.fit_transform(_frame(train.features))

    def transform(self, features: RawFeatures) -> Any:
        return self.pipeline.transform(_frame(features))


def auto_pipeline(plan: AutoPlan, train: TrainSet, seed: int) -> Any:
    """Unfitted. Only the target encoder depends on `train`."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import MissingIndicator, SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import (
        FunctionTransformer,
        OneHotEncoder,
        OrdinalEncoder,
        StandardScaler,
    )

    from tenfold.evaluation.preprocessing.encoders import (
        WORD,
        LevelEffects,
        WordComponents,
        WordCounts,
    )

    flagged = [plan.derivations.index(Derivation(name)) for name in plan.names["missing"]]
    numbers = make_pipeline(
        FunctionTransformer(_derived_numbers, kw_args={"derivations": plan.derivations}),
        make_column_transformer(
            (SimpleImputer(strategy="median", keep_empty_features=True), slice(0, None)),
            (MissingIndicator(error_on_new=False), flagged),
        ),
        FunctionTransformer(_column_major),
        StandardScaler(),
    )
    parts: list[tuple[Any, Any]] = [
        (numbers, list(dict.fromkeys(each.column for each in plan.derivations))),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), plan.names["one_hot"]),
    ]
    if plan.target_encoded:
        codes = OrdinalEncoder(
            dtype=np.int64,
            handle_unknown="use_encoded_value",
            unknown_value=_UNSEEN_LEVEL,
            encoded_missing_value=len(train.target),  # Past the code of any level.
        )
        effects = LevelEffects.for_training(train, seed)
        parts.append((make_pipeline(codes, effects), plan.names["target_encoded"]))
    for column in plan.texts:
        filled = FunctionTransformer(_documents)
        words = make_pipeline(filled, WordCounts(token_pattern=WORD), WordComponents(seed))
        parts.append((words, column.name))
    return make_pipeline(make_column_transformer(*parts), FunctionTransformer(_column_major))


def _frame(features: RawFeatures) -> Any:
    return features.read(features.data.features, named=True)


def _derived_numbers(frame: Any, derivations: list[Derivation]) -> Floats:
    finite = frame.replace([np.inf, -np.inf], np.nan)
    return np.column_stack([each.apply(finite[each.column].to_numpy()) for each in derivations])


def _documents(column: Any) -> Any:
    return column.fillna("")


def _column_major(matrix: Floats) -> Floats:
    """The last bit of a sum depends on the layout. An estimator needs at least one column."""
    return np.asfortranarray(matrix) if matrix.shape[1] else np.zeros((len(matrix), 1))
