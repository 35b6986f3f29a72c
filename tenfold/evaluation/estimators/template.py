"""A built estimator or transformer, set up for one job's data, to be copied for each fit.

Estimators are fitted on class codes, and take code 1 for the positive class. So labels in
parameters become codes, and if the positive label has code 0, a model that favours code 1 is
fitted with the two classes swapped.
"""

import json
from copy import copy, deepcopy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.target import find_class
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.boosters import OWN_SEEDS
from tenfold.evaluation.estimators.inner_splits import accepts_splits, give_splits
from tenfold.evaluation.estimators.nesting import (
    Owners,
    is_a,
    is_binary_part,
    is_sampler,
    library_of,
    reads_names,
    receivers,
    walk,
)
from tenfold.evaluation.estimators.registry import BOOSTER_LIBRARIES
from tenfold.evaluation.estimators.sklearn_compat import gives_frames
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError
from tenfold_client.model.routing import with_plain_names

_ABOUT_CLASS_ONE = ("scale_pos_weight", "base_score", "monotonic_cst", "monotone_constraints")
_SCORERS_OF_ONE_CLASS = (
    *("f1", "precision", "recall", "jaccard", "average_precision"),
    *("positive_likelihood_ratio", "neg_negative_likelihood_ratio"),
)
_STOPS_BY_CLASS_ONE = ("average_precision", "aucpr", "PRAUC", "F1", "Precision", "Recall")
_IN_CLASS_ORDER = ("priors", "class_prior")


class Template:
    def __init__(self, prototype: Any, data: Data, seed: int, stops_early: bool = False) -> None:
        self.prototype, self._seed = prototype, seed
        self.swaps_classes = _swaps_classes(prototype, data, stops_early)
        self.first_code = _first_code(prototype, data)
        has_groups_or_time = data.group is not None or data.time is not None
        parts = list(walk(prototype))
        # scikit-learn's own classes never change a parameter's value, so copies can share them.
        self._flat = len(parts) == 1 and library_of(type(prototype)) == "sklearn"
        self._splits_inside = False
        for part, path in parts:
            gets_our_splits = has_groups_or_time and accepts_splits(part, path)
            self._splits_inside |= gets_our_splits
            _seed(part, seed)
            if library_of(type(part)) in BOOSTER_LIBRARIES:
                _place_constraints(part, prototype, data)
            if data.task == "classification":
                _translate_labels(
                    part, path, data, swapped=self.swaps_classes, first=self.first_code
                )
                _score_each_class(part, path)
            if is_a(part, "TargetEncoder"):
                _configure_target_encoder(part, data, None if gets_our_splits else seed)
        boosters = [path for part, path in parts if is_a(part, *traits.REFUSES_PUNCTUATED_NAMES)]
        self.minds_names = bool(boosters)
        for owner in {id(path[-1][0]): path[-1][0] for path in boosters if path}.values():
            _hide_names_from_last_step(owner)

    def fresh(self) -> Any:
        """A new, unfitted copy, which `with_splits` has yet to prepare for its rows."""
        return copy(self.prototype) if self._flat else deepcopy(self.prototype)

    def for_rows(self, data: Data, rows: Ints | None) -> Any:
        """A new, unfitted copy, to be fitted on these rows."""
        return self.with_splits(self.fresh(), data, rows)

    def with_splits(self, fresh: Any, data: Data, rows: Ints | None) -> Any:
        """Prepares a copy, or a step of one. `rows` is None where a sampler has made them up."""
        for part, path in list(walk(fresh)) if self._splits_inside else ():
            if rows is not None and accepts_splits(part, path):
                give_splits(part, data, rows)
            elif is_a(part, "TargetEncoder"):
                _configure_target_encoder(part, data, self._seed)
        return fresh

    def recode(self, y: NDArray[Any]) -> NDArray[Any]:
        """The target, in the class codes that the copy is to be fitted to."""
        if self.first_code:
            y = y + self.first_code
        return 1 - y if self.swaps_classes else y

    def decode(self, y: NDArray[Any]) -> NDArray[Any]:
        """Undoes `recode`."""
        return 1 - y if self.swaps_classes else np.asarray(y - self.first_code)


def _seed(part: Any, seed: int) -> None:
    unshuffled = hasattr(part, "get_n_splits") and not getattr(part, "shuffle", True)
    is_catboost = library_of(type(part)) == "catboost"
    if library_of(type(part)) in BOOSTER_LIBRARIES and part.random_state == OWN_SEEDS:
        part.set_params(random_state=None)
    elif is_catboost and part.random_state is None and part.random_seed is None:
        part.set_params(random_state=seed)
    elif not is_catboost and getattr(part, "random_state", 0) is None and not unshuffled:
        part.random_state = seed
    if getattr(getattr(part, "score_func", None), "__name__", "").startswith("mutual_info"):
        part.score_func = partial(part.score_func, random_state=seed)
    if library_of(type(part)) == "lightgbm" and not part.get_params().get("force_row_wise"):
        # Left to itself it times two layouts and keeps the faster, so reruns could differ.
        part.set_params(force_col_wise=True)


def _place_constraints(booster: Any, whole: Any, data: Data) -> None:
    """A booster's constraints may name columns. It is given their positions."""
    places = {column.name: at for at, column in enumerate(data.features)}

    def place(column: int | str) -> int:
        if not any(each is booster for each in receivers(whole)):
            if isinstance(column, int):
                return column
            detail = f"A constraint names {column!r}, but a step comes first. Give positions."
            raise TenfoldError("columns_moved", detail)
        if isinstance(column, str) and column not in places:
            detail = f"A constraint names {column!r}, which is no feature. "
            raise TenfoldError("unknown_column", detail + suggestion(column, places))
        return places[column] if isinstance(column, str) else column

    if isinstance(signs := getattr(booster, "monotone_constraints", None), dict):
        placed = {place(name): sign for name, sign in signs.items()}
        sequence = list if is_a(booster, *traits.CATBOOST) else tuple
        signs = sequence(placed.get(at, 0) for at in range(len(places)))
        booster.set_params(monotone_constraints=signs)
    if isinstance(groups := getattr(booster, "interaction_constraints", None), list):
        groups = [[*map(place, group)] for group in groups]
        # XGBoost takes a list's items for names, and positions only as text.
        is_text = is_a(booster, *traits.XGBOOST)
        booster.set_params(interaction_constraints=json.dumps(groups) if is_text else groups)


def _hide_names_from_last_step(owner: Any) -> None:
    """Where the steps of a Pipeline need names, and hand them on."""
    if is_a(owner, "Pipeline") and any(
        gives_frames(part) or (is_sampler(part) and reads_names(part)) for part, _ in walk(owner)
    ):
        from sklearn.preprocessing import FunctionTransformer

        owner.steps.insert(
            -1, (f"names for {owner.steps[-1][0]}", FunctionTransformer(with_plain_names))
        )


def _score_each_class(part: Any, path: Owners) -> None:
    """Scores for pairs of classes would be read as scores for classes. Labels do not change."""
    feeds_a_stack = any(
        is_a(owner, "StackingClassifier") and name == "estimators" for owner, name in path
    )
    if is_a(part, *traits.KERNEL_SVC) and not feeds_a_stack:
        part.decision_function_shape = "ovr"


def _configure_target_encoder(encoder: Any, data: Data, seed: int | None) -> None:
    """It would take a whole-number regression target for classes, and shuffle without a seed."""
    from sklearn.model_selection import KFold, StratifiedKFold

    if data.task == "regression" and encoder.target_type == "auto":
        encoder.target_type = "continuous"
    if seed is not None and isinstance(encoder.cv, int) and encoder.shuffle is not False:
        splitter = KFold if encoder.target_type == "continuous" else StratifiedKFold
        own_seed = encoder.random_state if isinstance(encoder.random_state, int) else seed
        encoder.cv = splitter(encoder.cv, shuffle=True, random_state=own_seed)


def _swaps_classes(estimator: Any, data: Data, stops_early: bool) -> bool:
    """Only where it matters: other models keep scikit-learn's numbers to the bit."""
    is_reversed = data.aim_at_positive_label and data.positive == 0
    return is_reversed and any(
        _favours_class_one(part, path) or (stops_early and _stops_by_class_one(part))
        for part, path in walk(estimator)
    )


def _stops_by_class_one(part: Any) -> bool:
    names = ("metric", "eval_metric")
    return any(getattr(part, name, None) in _STOPS_BY_CLASS_ONE for name in names)


def _first_code(estimator: Any, data: Data) -> int:
    """1 where codes must start at 1, so that a scorer's default label, 1, keeps its meaning."""
    if data.aim_at_positive_label or len(data.classes) != 2 or data.classes[0] != 1:
        return 0
    return int(any(_scores_one_class(part) for part, _ in walk(estimator)))


def _scores_one_class(part: Any) -> bool:
    return getattr(part, "scoring", None) in _SCORERS_OF_ONE_CLASS


def _favours_class_one(part: Any, path: Owners) -> bool:
    """Whether it treats class 1 differently, without naming it."""
    return (
        any(getattr(part, name, None) is not None for name in _ABOUT_CLASS_ONE)
        or _scores_one_class(part)
        or getattr(part, "positive", None) is True
        or getattr(getattr(part, "score_func", None), "__name__", None) == "r_regression"
        or is_a(part, "TunedThresholdClassifierCV")
        or (is_a(part, "FixedThresholdClassifier") and part.pos_label is None)
        or (is_binary_part(path) and _names_classes(part))
    )


def _names_classes(part: Any) -> bool:
    names = ("class_weight", "class_weights", "sampling_strategy")
    return any(isinstance(getattr(part, name, None), dict | list) for name in names)


def _translate_labels(part: Any, path: Owners, data: Data, *, swapped: bool, first: int) -> None:
    classes = dict(enumerate(data.classes[:: -1 if swapped else 1], first))
    if is_binary_part(path):
        classes = {0: 0, 1: 1}
    if isinstance(getattr(part, "class_weight", None), dict):
        part.class_weight = _class_weights(part.class_weight, classes)
    if is_a(part, "CatBoostClassifier") and (weights := part.class_weights) is not None:
        if isinstance(weights, list):
            if len(weights) != len(classes):
                detail = f"class_weights has {len(weights)} weights for {len(classes)} classes."
                raise TenfoldError("invalid_parameter", detail)
            labels = classes.values() if is_binary_part(path) else data.classes
            weights = dict(zip(labels, weights, strict=True))
        part.set_params(class_weights=_class_weights(weights, classes))
    if library_of(type(part)) == "imblearn" and hasattr(part, "sampling_strategy"):
        part.sampling_strategy = _sampling_strategy(part.sampling_strategy, classes)
    if is_a(part, "DummyClassifier") and part.constant is not None:
        part.constant = _code(part.constant, classes, "constant")
    if is_a(part, "FixedThresholdClassifier") and part.pos_label is not None:
        part.pos_label = _code(part.pos_label, classes, "pos_label")
    if is_a(part, "RadiusNeighborsClassifier") and part.outlier_label not in (
        None,
        "most_frequent",
    ):
        part.outlier_label = _code(part.outlier_label, classes, "outlier_label")
    for name in _IN_CLASS_ORDER if swapped else ():
        if isinstance(shares := getattr(part, name, None), list | tuple):
            setattr(part, name, shares[::-1])


def _sampling_strategy(sent: Any, classes: dict[int, Any]) -> Any:
    if isinstance(sent, list):
        return [_code(label, classes, "sampling_strategy") for label in sent]
    if isinstance(sent, float) and len(classes) > 2:
        detail = "sampling_strategy can be a ratio only for two classes. Give a count for each."
        raise TenfoldError("invalid_parameter", detail)
    if not isinstance(sent, dict):
        return sent
    for label, count in sent.items():
        if type(count) is not int or count < 0:
            detail = f"sampling_strategy asks for {count!r} rows of {label!r}. Give a whole number."
            raise TenfoldError("invalid_parameter", detail)
    return {_code(label, classes, "sampling_strategy"): count for label, count in sent.items()}


def _class_weights(sent: dict[Any, Any], classes: dict[int, Any]) -> dict[int, float]:
    # Some estimators count from 0 again inside, and would refuse a code that they do not have.
    weights = dict.fromkeys(classes, 1.0) if 0 in classes else {}
    for label, weight in sent.items():
        if not isinstance(weight, int | float) or weight < 0:
            detail = f"class_weight gives {label!r} the weight {weight!r}. Give a number from 0 up."
            raise TenfoldError("invalid_parameter", detail)
        weights[_code(label, classes, "class_weight")] = weight
    return weights


def _code(label: Any, classes: dict[int, Any], parameter: str) -> int:
    if (position := find_class(label, tuple(classes.values()))) is not None:
        return list(classes)[position]
    hint = suggestion(str(label), [str(each) for each in classes.values()])
    raise TenfoldError("unknown_label", f"{parameter} names {label!r}, which is no class. {hint}")
