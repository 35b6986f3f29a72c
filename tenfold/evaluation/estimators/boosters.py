"""The parameters that LightGBM, XGBoost and CatBoost may be given.

They hand any keyword to native code unchecked, so only those listed here pass.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from numbers import Integral, Real
from typing import Any

from tenfold.evaluation.estimators import sklearn_compat
from tenfold.evaluation.estimators.nesting import library_of, signature_of

OWN_SEEDS = "default"
"""As a `random_state`: the library's own seeds, which are the same in every run."""


def from_text(cls: type, name: str, sent: Any) -> Any:
    """XGBoost's own guide writes constraints as text, such as "(1, -1)" and "[[0, 1], [2]]"."""
    if library_of(cls) == "xgboost" and name.endswith("_constraints") and isinstance(sent, str):
        # Brackets inside quotes are part of a column's name.
        text = sent if '"' in sent else sent.replace("(", "[").replace(")", "]")
        with suppress(ValueError, RecursionError):
            if isinstance(listed := json.loads(text), list):
                return listed
    return sent


def _constraints(cls: type) -> dict[str, list[Any]]:
    """In scikit-learn's notation. Every string is one of a fixed few, because LightGBM joins
    its parameters with spaces: a free string could carry a second parameter."""
    Interval, StrOptions = sklearn_compat.constraint_types()
    library = library_of(cls)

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
        | each("max_cat_threshold max_cat_to_onehot num_class", count)
        | each("random_state", count, StrOptions({OWN_SEEDS}))
        | each("skip_drop", share)
        | each("monotone_constraints", tuple, dict)
        | options("importance_type", "split gain weight cover total_gain total_cover")
    )
    if library == "catboost":
        positive = Interval(Integral, 1, 2**31, closed="left")
        fraction = Interval(Real, 0, 1, closed="right")
        losses = "Logloss CrossEntropy MultiClass MultiClassOneVsAll"
        metrics = "AUC PRAUC Accuracy BalancedAccuracy F1 TotalF1 Precision Recall MCC"
        if cls.__name__ == "CatBoostRegressor":
            losses, metrics = "RMSE MAE MAPE Poisson Quantile LogCosh", "R2 MSLE SMAPE"
        with_number = [str] if cls.__name__ == "CatBoostRegressor" else []
        rules = (
            each("iterations n_estimators num_boost_round num_trees max_leaves", positive)
            | each("border_count max_bin num_leaves leaf_estimation_iterations", positive)
            | each("min_data_in_leaf min_child_samples one_hot_max_size max_ctr_complexity", count)
            | each("random_seed fold_permutation_block", count)
            | each("depth max_depth", Interval(Integral, 0, 16, closed="both"))
            | each("learning_rate eta subsample rsm colsample_bylevel", fraction)
            | each("l2_leaf_reg reg_lambda random_strength bagging_temperature mvs_reg", amount)
            | each(
                "model_size_reg model_shrink_rate diffusion_temperature scale_pos_weight", amount
            )
            | each("has_time boost_from_average langevin posterior_sampling", "boolean")
            | each("class_weights monotone_constraints", list, dict)
            | each("cat_features", list)
            | {"random_state": common["random_state"]}
            | options("auto_class_weights", "Balanced SqrtBalanced None")
            | options("boosting_type", "Ordered Plain")
            | options("bootstrap_type", "Bayesian Bernoulli MVS No")
            | options("grow_policy", "SymmetricTree Depthwise Lossguide")
            | options("leaf_estimation_method", "Newton Gradient Exact")
            | options("nan_mode", "Forbidden Min Max")
            | options("score_function", "Cosine L2")
            | options("task_type", "CPU")
            | options("feature_border_type", "Median Uniform UniformAndQuantiles GreedyLogSum")
            | each("loss_function objective", StrOptions(set(losses.split())), *with_number)
            | each("eval_metric", StrOptions({*losses.split(), *metrics.split()}))
        )
        return {name: rule for name, rule in rules.items() if name in signature_of(cls)}
    if library == "lightgbm":
        return (
            common
            | each("interaction_constraints", list)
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
            | options(
                "metric",
                """auc average_precision binary_logloss binary_error multi_logloss multi_error l1 l2
                mae mse rmse""",
            )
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
        | each("interaction_constraints", list)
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


booster_constraints: Callable[[type], dict[str, list[Any]]] = cache(_constraints)
