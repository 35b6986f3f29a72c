"""An estimator as a job's model. A search becomes nested cross-validation."""

import copy
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any

from sklearn.base import is_classifier, is_regressor
from sklearn.model_selection import ParameterGrid, ParameterSampler, check_cv

from tenfold_client.documents import Json
from tenfold_client.errors import cannot_send
from tenfold_client.request.estimators import BOOSTERS, Encoder, is_from_library, parameters_of
from tenfold_client.request.offer import Offer, check_unpatched, is_a, package_of
from tenfold_client.scikit.randomness import SEED_THEIR_PARTS, draws, fresh_seed, seeded
from tenfold_client.scikit.splits import BY_GROUP, method_of
from tenfold_client.scikit.target import Target

# Encoders read each column in its own dtype.
TELL_A_FRAME = {"FunctionTransformer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}
XGBOOST = ("XGBClassifier", "XGBRegressor")
# Whatever the dtypes of X and y, they fit the same model and predict in float64.
WIDEN = [
    stem + task
    for stem in ("DecisionTree", "RandomForest", "ExtraTrees", "HistGradientBoosting", "LGBM")
    for task in ("Classifier", "Regressor")
]
BECOME_FLOAT32 = {"int16", "int8", "uint16", "uint8", "bool"}


class Model:
    """Raises `CannotSend` for what a request cannot say."""

    def __init__(self, estimator: Any, X: Any, target: Target, offer: Offer) -> None:
        self.estimator, self.is_classifier = estimator, is_classifier(estimator)
        self.search = estimator if is_a(estimator, "GridSearchCV", "RandomizedSearchCV") else None
        self._target, self.parts = target, list[Any]()
        self.grids = grids = [] if self.search is None else _grids(self.search)
        self.settings = defaultdict[str, list[Any]](list)
        """By a parameter's name, each value that it has in any part or takes in the search."""
        for key, listed in (item for grid in grids for item in grid.items()):
            self.settings[key.rpartition("__")[2]] += listed
        self.searched = frozenset(self.settings)
        self.inner = inner = estimator if self.search is None else estimator.estimator
        last = _last_step(inner)
        self._seeded_by_owner = last.estimator if is_a(last, *SEED_THEIR_PARTS) else None
        encoder = Encoder(offer, self._visit)
        self.json: Json = encoder.describe(inner, X) | {"preprocess": "none"}
        self.inner_splitter = None
        if self.search is not None:
            check_unpatched(self.search)
            self.json["tune"] = {"grid": encoder.encode(grids, "the grid"), "cv": self._inner_cv()}
        self.words = {*_strings_in(self.json), *self.searched}
        values = (value for grid in grids for listed in grid.values() for value in listed)
        self.finals = [_last_step(each) for each in (inner, *filter(predicts, values))]
        """Each estimator that may make the predictions."""

    def _visit(self, part: Any) -> Json:
        self.parts.append(part)
        for name, value in parameters_of(part).items():
            self.settings[name].append(value)
        is_resampled = any(hasattr(each, "fit_resample") for each in self.parts)
        rows = math.inf if is_resampled else len(self._target)
        if draws(part, self.searched, rows) and part is not self._seeded_by_owner:
            return {"random_state": fresh_seed(type(part).__name__)}
        has_own_folds = is_a(part, "TargetEncoder") and isinstance(part.cv, Integral)
        if not has_own_folds or isinstance(part.random_state, Integral):
            return {}
        if self.searched & {"random_state", "shuffle"}:
            raise cannot_send("a grid that may seed or shuffle a TargetEncoder", "Seed it first.")
        if part.shuffle:
            is_stratified = self.is_classifier and part.target_type != "continuous"
            params = {"n_splits": int(part.cv), "shuffle": True}
            params["random_state"] = fresh_seed("TargetEncoder")
            name = "StratifiedKFold" if is_stratified else "KFold"
            return {"cv": {"estimator": name, "params": params}}
        return {}

    def _inner_cv(self) -> Json:
        given = self.estimator.cv
        cv = None
        if given is None or isinstance(given, int) or hasattr(given, "split"):
            splitter = check_cv(given, self._target.to_split, classifier=self.is_classifier)
            self.inner_splitter = seeded(splitter)
            cv = method_of(self.inner_splitter, self.is_classifier, has_groups=True)
        # The service would choose by a pooled score under these, where scikit-learn takes the mean.
        if cv is None or cv["method"].startswith("leave_"):
            remedy = "Give it a number of folds, or a k-fold, shuffle or time-series splitter."
            raise cannot_send(f"a search with cv={given!r:.80}", remedy)
        if self.searches_by_group and any(hasattr(part, "cv") for part in self.parts):
            remedy = "The service would keep groups together in that one too."
            raise cannot_send("a search by group over a part with a cv of its own", remedy)
        return cv

    @property
    def searches_by_group(self) -> bool:
        return type(self.inner_splitter) in BY_GROUP

    @property
    def needs_frame(self) -> bool:
        """Whether a part may tell a frame from its array. SMOTE, say, rounds to each dtype."""
        packages = {package_of(type(part)) for part in self.parts}
        return bool(self.words & TELL_A_FRAME) or not packages <= {"sklearn", *BOOSTERS}

    def columns_read(self) -> set[str] | None:
        """Those that a leading ColumnTransformer picks by name, if it drops all the others."""
        step = self.json
        while step["estimator"] == "Pipeline":
            name, step = step["params"]["steps"][0]
            if not isinstance(step, dict) or self.searched & {name, "steps"}:
                return None
        if step["estimator"] != "ColumnTransformer" or "remainder" in step["params"]:
            return None
        picked = [columns for *_, columns in step["params"]["transformers"]]
        names = {name for each in picked for name in (each if isinstance(each, list) else [each])}
        is_fixed = not self.searched & {"remainder", "transformers"}
        return names if is_fixed and all(isinstance(name, str) for name in names) else None

    def note_input(self, dtypes: set[str]) -> None:
        """Work out the dtype of its predictions, which the service stores as float64."""
        is_narrow = (
            {"float32", "float16", *XGBOOST} & (dtypes | self.words)
            or (dtypes & BECOME_FLOAT32 and "FunctionTransformer" in self.words)
            or any(not is_from_library(part) for part in self.parts)
        )
        self.output_dtype: str | None = None
        if all(is_a(each, *XGBOOST) for each in self.finals):
            self.output_dtype = "float32"
        elif not is_narrow or all(is_a(each, *WIDEN) for each in self.finals):
            self.output_dtype = "float64"

    def require_output_dtype(self) -> None:
        if self.output_dtype is None:
            remedy = "Scores of labels and of ranks can be sent, and a float64 X."
            raise cannot_send("a score or prediction that may be computed in float32", remedy)

    def check_result(self, warnings: list[str]) -> None:
        """The service passes over a candidate that fails, as a search does by default."""
        failed = any(each.startswith("FitFailedWarning") for each in warnings)
        if failed and self.search is not None and str(self.search.error_score) != "nan":
            raise cannot_send("a search's error_score", "One of its candidates failed.")


def _grids(search: Any) -> list[Json]:
    """Its candidates, in its own order: a tie goes to the first."""
    if not (search.refit is True or isinstance(search.refit, str)):
        raise cannot_send(f"a search with refit={search.refit!r:.80}", "Let its score choose.")
    if is_a(search, "GridSearchCV"):
        ParameterGrid(given := search.param_grid)  # It raises for what is no grid.
        listed = [given] if isinstance(given, Mapping) else given
        return [{key: list(grid[key]) for key in sorted(grid)} for grid in listed]
    # Each fold's clone of the search starts from the same state.
    seed = copy.deepcopy(seeded(search).random_state)
    drawn = ParameterSampler(search.param_distributions, search.n_iter, random_state=seed)
    return [{key: [value] for key, value in candidate.items()} for candidate in drawn]


def predicts(part: Any) -> bool:
    return hasattr(part, "fit") and (is_classifier(part) or is_regressor(part))


def _last_step(estimator: Any) -> Any:
    return _last_step(estimator.steps[-1][1]) if is_a(estimator, "Pipeline") else estimator


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings_in(item)
