"""What other tools call the things that Tenfold has. They are pointed to, never accepted."""

from collections.abc import Collection

THEIRS_BY_OURS = {
    # Fields, by their place in a request.
    "cv.n_splits": "k v folds nfold nfolds n_folds num_folds number splits times",
    "cv.repeats": "n_repeats reps repetitions",
    "cv.seed": "random_state random_seed rng",
    "cv.stratify": "stratified strata",
    "cv.method": "type strategy scheme splitter",
    "cv.test_size": "test_fraction test_ratio validation_size horizon assess",
    "cv.p": "k",
    "cv.gap": "embargo",
    "dataset.target": "y label labels outcome response target_column",
    "dataset.features": "x predictors columns",
    "dataset.exclude": "drop ignore ignored_columns",
    "dataset.group": "groups group_by group_column",
    "dataset.time": "date timestamp time_column",
    "dataset.weight": "weights sample_weight",
    "dataset.positive_label": "pos_label positive_class event_level",
    "dataset.uri": "url path file",
    "dataset": "data",
    "metrics": "metric scoring scorer measures eval_metric",
    "models": "model estimators learner learners",
    "models[].estimator": "model class algorithm",
    "models[].resample": "sampler samplers sampling",
    "tune.max_candidates": "n_iter n_trials",
    "tune.grid": "param_grid param_distributions",
    "early_stopping.rounds": "patience early_stopping_rounds n_iter_no_change",
    "early_stopping.validation_size": "validation_fraction",
    "models[].grid": "param_grid",
    "models[].tune": "param_distributions search",
    "models[].params": "parameters hyperparameters kwargs",
    "train_scores": "return_train_score",
    "timeout_seconds": "timeout",
    "labels": "label tags",
    "importance": "feature_importance permutation_importance",
    # Methods.
    "kfold": "cv k_fold vfold vfold_cv",
    "stratified_kfold": "stratified",
    "leave_one_out": "loo loocv loo_cv jackknife",
    "leave_p_out": "lpo lpocv leave_k_out",
    "holdout": "train_test_split split validation_split initial_split",
    "shuffle_split": "monte_carlo mc_cv lgocv subsampling",
    "time_series": "time_series_split walk_forward rolling rolling_origin timeslice backtest",
    "bootstrap": "boot bootstraps oob",
    "predefined": "predefined_split custom",
    # Metrics.
    "average_precision": "pr_auc auc_pr auprc aupr ap average_precision_score",
    "roc_auc": "auc roc auroc auc_roc roc_auc_score",
    "log_loss": "cross_entropy binary_logloss multi_logloss mlogloss mn_log_loss nll",
    "accuracy": "acc accuracy_score",
    "balanced_accuracy": "bacc bal_accuracy",
    "recall": "sensitivity sens tpr recall_score",
    "precision": "ppv precision_score",
    "specificity": "spec tnr",
    "f1": "f1_score f_measure f_meas f_score",
    "fbeta": "f2 f0.5 fbeta_score",
    "f1_macro": "macro_f1",
    "kappa": "kap cohen_kappa cohen_kappa_score",
    "brier": "brier_score brier_score_loss",
    "mse": "mean_squared_error l2",
    "rmse": "root_mean_squared_error",
    "mae": "mean_absolute_error l1",
    "median_ae": "median_absolute_error medae",
    "mape": "mean_absolute_percentage_error",
    "wape": "wmape",
    "r2": "r2_score rsq r_squared",
    "pinball": "quantile quantile_loss mean_pinball_loss",
    "neg_mean_squared_log_error": "msle mean_squared_log_error",
    # Estimators and their parameters.
    "XGBClassifier": "xgb xgboost",
    "XGBRegressor": "xgb xgboost",
    "LGBMClassifier": "lgb lgbm lightgbm",
    "LGBMRegressor": "lgb lgbm lightgbm",
    "RandomForestClassifier": "rf ranger random_forest",
    "RandomForestRegressor": "rf ranger random_forest",
    "KNeighborsClassifier": "knn",
    "KNeighborsRegressor": "knn",
    "SVC": "svm",
    "SVR": "svm",
    "LinearRegression": "lm ols",
    "LogisticRegression": "logit logistic",
    "n_estimators": "ntree n_trees num_trees trees nrounds num_boost_round num_iterations",
    "max_iter": "n_estimators",
    "num_leaves": "max_leaves",
    "max_leaves": "num_leaves",
    "reg_lambda": "lambda",
    "reg_alpha": "alpha",
    "k_neighbors": "k n_neighbors",
    "n_neighbors": "k neighbors",
    "max_features": "mtry",
    "learning_rate": "eta learn_rate",
    "random_state": "seed",
}
# Words that take more than another name: our term, their words, and what to do.
_BY_GROUP = "and name the groups' column in dataset.group."
_ADVICE = [
    ("cv.max_train_size", "train_size", "Set cv.max_train_size, or the share cv.min_train_size."),
    (
        "cv.test_size",
        "train_size train_fraction train_ratio prop",
        "Set cv.test_size, to the rest of the rows.",
    ),
    ("kfold", "group_kfold group_vfold_cv", f"Use 'kfold', {_BY_GROUP}"),
    ("stratified_kfold", "stratified_group_kfold", f"Use 'stratified_kfold', {_BY_GROUP}"),
    ("shuffle_split", "group_shuffle_split", f"Use 'shuffle_split', {_BY_GROUP}"),
    ("leave_one_out", "logo leave_one_group_out", f"Use 'leave_one_out', {_BY_GROUP}"),
    ("leave_p_out", "leave_p_groups_out", f"Use 'leave_p_out', {_BY_GROUP}"),
    (
        "kfold",
        "repeated_kfold repeatedcv repeated_stratified_kfold",
        "Use 'kfold' or 'stratified_kfold', with cv.repeats.",
    ),
    ("shuffle_split", "stratified_shuffle_split", "Use 'shuffle_split', with cv.stratify."),
    (
        "accuracy",
        "error error_rate misclassification",
        "Use 'accuracy', which is 1 less the error rate.",
    ),
    ("roc_auc", "gini", "Use 'roc_auc': the Gini coefficient is twice that, less 1."),
    ("specificity", "fpr", "Use 'specificity', which is 1 less the false positive rate."),
    ("Pipeline", "GridSearchCV RandomizedSearchCV", "Name the model itself, and give it tune."),
]


def squeezed(name: str) -> str:
    """Without the case and the marks between words, in which spellings differ."""
    return name.casefold().translate(dict.fromkeys(map(ord, "_- ")))


def our_words(word: str) -> list[str]:
    return [ours for ours, theirs in THEIRS_BY_OURS.items() if _is_among(word, theirs)]


def advice_on(word: str, known: Collection[str]) -> str | None:
    fitting = (said for ours, words, said in _ADVICE if ours in known and _is_among(word, words))
    return next(fitting, None)


def _is_among(word: str, words: str) -> bool:
    return squeezed(word) in map(squeezed, words.split())
