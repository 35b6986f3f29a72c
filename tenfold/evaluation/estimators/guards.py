"""Parameters that are refused, ignored or imposed, so that a fit reaches no file or extra core.

LightGBM and XGBoost hand any keyword to native code unchecked, so only those listed here pass.
"""

import re
from functools import cache
from numbers import Integral, Real
from typing import Any

from tenfold.evaluation.estimators import sklearn_compat
from tenfold.evaluation.estimators.nesting import library_of, signature_of
from tenfold.evaluation.estimators.registry import EXTRAS
from tenfold.spec.problem import TenfoldError

# The service owns threads and logs, and neither changes a number.
IGNORED = frozenset({"n_jobs", "nthread", "num_threads", "verbose", "verbosity"})

_FILES = "it can read or write files"
_FITTED = "each fold fits a new model"
_FIXED: dict[str, tuple[object, str]] = {
    "memory": (None, _FILES),
    "input": ("content", _FILES),
    "solver_options": (None, _FILES),
    "encoding": ("utf-8", "the text is already decoded"),
    "transform_input": (None, "nothing but weights is passed to fit"),
    "prefit": (False, _FITTED),
}
_IMPORTANCES = re.compile(r"auto|([a-zA-Z]\w*\.)*(coef_|feature_importances_)")


def imposed(cls: type) -> dict[str, int]:
    """Outside scikit-learn, the default may be to take every core."""
    library = library_of(cls)
    if library == "lightgbm":
        return {"n_jobs": 1, "verbose": -1}
    threaded = library == "xgboost" or (library == "plugin" and "n_jobs" in signature_of(cls))
    return {"n_jobs": 1} if threaded else {}


def guard(cls: type, name: str, value: Any, pointer: str) -> None:
    """Refuse a parameter, as sent, that has no safe meaning here."""
    if reason := _objection(cls, name, value):
        detail = f"{cls.__name__} cannot take {name}={value!r} here: {reason}."
        raise TenfoldError("forbidden_parameter", detail, pointer)


def _objection(cls: type, name: str, value: Any) -> str | None:
    # Plugins are held to two of them, as they may inherit from scikit-learn's classes.
    applies = library_of(cls) != "plugin" or name in ("memory", "input")
    if name in _FIXED and applies and value != _FIXED[name][0]:
        return f"{_FIXED[name][1]}. Leave it out"
    if library_of(cls) in EXTRAS and isinstance(value, list) and not _only_numbers(value):
        return "a list may hold only numbers"
    if name.endswith(("_params", "_args")) and isinstance(value, dict) and IGNORED & value.keys():
        return "the service sets thread counts. Leave that key out"
    if name == "cv" and (value == "prefit" or isinstance(value, list)):
        return f"{_FITTED} on other rows. Give a number of folds or a splitter"
    if name in ("kernel", "metric") and value == "precomputed":
        return "the columns are features, not distances between rows. Name a kernel or metric"
    if name == "importance_getter" and not _IMPORTANCES.fullmatch(str(value)):
        return "give 'auto', or a path of attributes that ends in coef_ or feature_importances_"
    return None


def _only_numbers(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_only_numbers, value))
    return isinstance(value, int | float)


@cache
def booster_constraints(library: str) -> dict[str, list[Any]]:
    """In scikit-learn's notation. Every string is one of a fixed few, because LightGBM joins
    its parameters with spaces: a free string could carry a second parameter."""
    Interval, StrOptions = sklearn_compat.constraint_types()

    def each(names: str, *rule: Any) -> dict[str, list[Any]]:
        return {name: [*rule, None] for name in names.split()}

    def options(name: str, values: str) -> dict[str, list[Any]]:
        return each(name, StrOptions(set(values.split())))

    share = Interval(Real, 0, 1, closed="both")
    amount = Interval(Real, 0, None, closed="left")
    count = Interval(Integral, 0, 2**31, closed="left")
    common = (
        each("n_estimators max_bin", Interval(Integral, 1, 2**31, closed="left"))
        | each("subsample colsample_bytree colsample_bynode", Interval(Real, 0, 1, closed="right"))
        | each("learning_rate reg_alpha reg_lambda min_child_weight max_delta_step", amount)
        | each("scale_pos_weight tweedie_variance_power", amount)
        | each("max_cat_threshold max_cat_to_onehot random_state", count)
        | each("skip_drop", share)
        | each("interaction_constraints", list)
        | each("monotone_constraints", tuple)
        | options("importance_type", "split gain weight cover total_gain total_cover")
    )
    if library == "lightgbm":
        return (
            common
            | each("num_leaves", Interval(Integral, 2, 131_072, closed="both"))
            | each("max_depth subsample_freq bagging_freq max_drop", Integral)
            | each("subsample_for_bin min_child_samples min_data_in_leaf min_data_in_bin", count)
            | each("min_split_gain min_gain_to_split lambda_l1 lambda_l2 path_smooth", amount)
            | each("min_sum_hessian_in_leaf linear_lambda alpha fair_c cat_l2 cat_smooth", amount)
            | each("feature_fraction bagging_fraction drop_rate top_rate other_rate", share)
            | each("extra_trees is_unbalance linear_tree boost_from_average", "boolean")
            | each("deterministic force_col_wise force_row_wise zero_as_missing", "boolean")
            | each("class_weight", dict, StrOptions({"balanced"}))
            | options("boosting_type", "gbdt dart rf goss")
            | options("data_sample_strategy", "bagging goss")
            | options("metric", "auc binary_logloss binary_error multi_logloss l1 l2 mae mse rmse")
            | options(
                "objective",
                """regression regression_l1 l1 l2 mae mse rmse huber fair poisson quantile mape
                gamma tweedie binary multiclass multiclassova""",
            )
        )
    return (
        common
        | each("max_depth max_leaves num_parallel_tree", count)
        | each("gamma huber_slope", amount)
        | each("colsample_bylevel rate_drop quantile_alpha", share)
        | each("base_score", Real)
        | each("missing", Real)
        | each("enable_categorical", "boolean")
        | options("device", "cpu")
        | options("booster", "gbtree dart gblinear")
        | options("tree_method", "auto exact approx hist")
        | options("grow_policy", "depthwise lossguide")
        | options("eval_metric", "auc aucpr error logloss merror mlogloss mae mape rmse rmsle")
        | options(
            "objective",
            """reg:squarederror reg:squaredlogerror reg:logistic reg:pseudohubererror reg:gamma
            reg:absoluteerror reg:quantileerror reg:tweedie count:poisson binary:logistic
            multi:softprob multi:softmax""",
        )
    )
