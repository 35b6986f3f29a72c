"""LightGBM and XGBoost, whose classes hand any keyword to native code unchecked.

So only the parameters listed here pass. None names a file, a host, a device or a thread count.
"""

from functools import cache
from numbers import Integral, Real
from typing import Any

from tenfold.evaluation.estimators import sklearn_compat


@cache
def constraints(library: str) -> dict[str, list[Any]]:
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
