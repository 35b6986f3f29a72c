"""Held-out predictions."""

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.model_selection import GroupKFold, StratifiedKFold
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

from harness.scripts.data import classes, houses, passengers, patients, reviews
from harness.scripts.script import cross_val_predict, script
from harness.scripts.tabular import house_columns, passenger_columns


@script
def labels_for_a_confusion_matrix(size):
    return cross_val_predict(
        make_pipeline(CountVectorizer(), BernoulliNB()), *reviews(size), cv=size.folds
    )


@script
def probabilities_for_a_roc_curve(size):
    model = make_pipeline(passenger_columns(), LogisticRegression())
    cv = StratifiedKFold(size.folds, shuffle=True, random_state=0)
    return cross_val_predict(model, *passengers(size), cv=cv, method="predict_proba")


@script
def margins_for_a_threshold(size):
    return cross_val_predict(
        SGDClassifier(random_state=42), *classes(size), cv=size.folds, method="decision_function"
    )


@script
def prices_for_a_residual_plot(size):
    return cross_val_predict(
        make_pipeline(house_columns(), LinearRegression()), *houses(size), cv=size.folds
    )


@script
def out_of_fold_features(size):
    X, y, ids = patients(size)
    model = XGBClassifier(n_estimators=size.trees, n_jobs=1, max_depth=3)
    return cross_val_predict(
        model, X, y, groups=ids, cv=GroupKFold(size.folds), method="predict_proba"
    )
