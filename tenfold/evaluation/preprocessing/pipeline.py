"""The definition of a model's preprocessing. `auto` is a scikit-learn pipeline over a DataFrame."""

from typing import Any, Literal

import numpy as np

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators.nesting import last_step
from tenfold.evaluation.preprocessing.auto import AutoPlan, plan_of
from tenfold.evaluation.preprocessing.inputs import Preprocessor, RawFeatures, TrainSet
from tenfold.evaluation.preprocessing.steps import Steps
from tenfold.evaluation.preprocessing.target_encoding import level_effects
from tenfold.spec.models import Step
from tenfold_client.model.derivations import Derivation, column_major, derived_numbers, filled_text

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

    def for_saving(self) -> tuple[Any, set[str]]:
        """The fitted pipeline, less what it holds of single rows, and the columns that it reads."""
        from tenfold_client.model.encoders import LevelEffects, WordComponents

        parts = self.pipeline[0]
        for _, part, _ in (*parts.transformers, *parts.transformers_):
            last = last_step(part)
            if isinstance(last, LevelEffects):
                last.set_params(targets=None, splits=None)
            elif isinstance(last, WordComponents) and hasattr(last, "words_"):
                last.forget_rare_words(part[-2])
        given = (names for *_, names in parts.transformers)
        return self.pipeline, set().union(*([n] if isinstance(n, str) else n for n in given))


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

    from tenfold_client.model.encoders import (
        WORD,
        WordComponents,
        WordCounts,
    )

    flagged = [plan.derivations.index(Derivation(name)) for name in plan.names["missing"]]
    numbers = make_pipeline(
        FunctionTransformer(derived_numbers, kw_args={"derivations": plan.derivations}),
        make_column_transformer(
            (SimpleImputer(strategy="median", keep_empty_features=True), slice(0, None)),
            (MissingIndicator(error_on_new=False), flagged),
        ),
        FunctionTransformer(column_major),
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
        effects = level_effects(train, seed)
        parts.append((make_pipeline(codes, effects), plan.names["target_encoded"]))
    for column in plan.texts:
        filled = FunctionTransformer(filled_text)
        words = make_pipeline(filled, WordCounts(token_pattern=WORD), WordComponents(seed))
        parts.append((words, column.name))
    return make_pipeline(make_column_transformer(*parts), FunctionTransformer(column_major))


def _frame(features: RawFeatures) -> Any:
    return features.read(features.data.features, named=True)
