"""LightGBM, XGBoost, CatBoost and imbalanced-learn."""

from catboost import CatBoostClassifier, CatBoostRegressor
from imblearn import pipeline as imbalanced
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

from harness.scripts.data import amounts, as_frame, census, classes, customers, houses
from harness.scripts.script import cross_val_score, cross_validate, script
from harness.scripts.tabular import house_columns


@script
def unseeded_lightgbm(size):
    model = LGBMClassifier(
        n_estimators=size.trees,
        n_jobs=1,
        subsample=0.7,
        subsample_freq=1,
        colsample_bytree=0.6,
        verbose=-1,
    )
    return cross_val_score(model, *classes(size), cv=size.folds, scoring="neg_log_loss")


@script
def lightgbm_on_categories(size):
    X, y = customers(size)
    model = LGBMClassifier(
        n_estimators=size.trees, n_jobs=1, min_child_samples=5, random_state=0, verbosity=-1
    )
    return cross_val_score(model, X.drop(columns="joined"), y, cv=size.folds, scoring="roc_auc")


@script
def lightgbm_quantiles(size):
    model = LGBMRegressor(
        objective="quantile", alpha=0.9, n_estimators=size.trees, n_jobs=1, verbose=-1
    )
    scorer = make_scorer(mean_pinball_loss, alpha=0.9, greater_is_better=False)
    return cross_val_score(model, *amounts(size), cv=size.folds, scoring=scorer)


@script
def lightgbm_with_an_eval_set(size):
    X, y = classes(size)
    model = LGBMClassifier(n_estimators=size.trees, n_jobs=1, early_stopping_round=3, verbose=-1)
    return cross_val_score(
        model, X[30:], y[30:], cv=size.folds, params={"eval_set": [(X[:30], y[:30])]}
    )


@script
def xgboost_on_houses(size):
    model = make_pipeline(
        house_columns(), XGBRegressor(n_estimators=size.trees, n_jobs=1, max_depth=4, subsample=0.8)
    )
    return cross_val_score(model, *houses(size), cv=size.folds, scoring="neg_mean_absolute_error")


@script
def xgboost_for_a_rare_class(size):
    model = XGBClassifier(
        n_estimators=size.trees, n_jobs=1, scale_pos_weight=6, eval_metric="logloss", random_state=1
    )
    return cross_validate(
        model,
        *classes(size, weights=[0.85]),
        cv=size.folds,
        scoring=["average_precision", "neg_log_loss"],
    )


@script
def xgboost_for_three_classes(size):
    X, y = classes(size, n_classes=3)
    model = XGBClassifier(
        objective="multi:softprob", num_class=3, n_estimators=size.trees, n_jobs=1, max_depth=3
    )
    return cross_val_score(model, as_frame(X).astype("float32"), y, cv=size.folds)


@script
def xgboost_on_categories(size):
    X, y = customers(size)
    model = XGBClassifier(
        n_estimators=size.trees, n_jobs=1, enable_categorical=True, tree_method="hist"
    )
    return cross_val_score(
        model, X.drop(columns="joined"), y == "Yes", cv=size.folds, scoring="roc_auc"
    )


@script
def catboost_on_text_labels(size):
    X, y = census(size)
    model = CatBoostClassifier(
        iterations=size.trees,
        thread_count=1,
        depth=4,
        cat_features=("workclass", "education"),
        verbose=0,
        allow_writing_files=False,
    )
    return cross_val_score(model, X, y, cv=size.folds, scoring="roc_auc")


@script
def catboost_regression(size):
    model = CatBoostRegressor(
        iterations=size.trees,
        thread_count=1,
        depth=4,
        random_seed=3,
        silent=True,
        allow_writing_files=False,
    )
    return cross_val_score(model, *amounts(size, 8), cv=size.folds)


@script
def smote_then_logistic(size):
    model = imbalanced.make_pipeline(StandardScaler(), SMOTE(random_state=0), LogisticRegression())
    cv = RepeatedStratifiedKFold(n_splits=size.folds, n_repeats=2, random_state=1)
    return cross_validate(
        model, *classes(size, weights=[0.85]), cv=cv, scoring=["recall", "roc_auc"]
    )


@script
def over_then_under_sampling(size):
    X, y = classes(size, weights=[0.85])
    steps = [
        ("over", SMOTE(sampling_strategy=0.4, random_state=0)),
        ("under", RandomUnderSampler(sampling_strategy=0.8, random_state=0)),
        ("model", DecisionTreeClassifier(max_depth=6, random_state=0)),
    ]
    return cross_val_score(imbalanced.Pipeline(steps), as_frame(X), y, cv=size.folds, scoring="f1")


@script
def balanced_forest(size):
    model = BalancedRandomForestClassifier(size.trees, random_state=0)
    return cross_val_score(
        model, *classes(size, weights=[0.85]), cv=size.folds, scoring="balanced_accuracy"
    )
