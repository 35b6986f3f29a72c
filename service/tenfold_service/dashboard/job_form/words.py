"""What the form calls a request's parts. The schema names and explains any others."""

import re

from tenfold_service.dashboard.formats import words

LABELS = {
    "n_splits": "Number of splits",
    "p": "Rows left out each time",
    "max_splits": "Most splits",
    "final_test_size": "Final test size",
    "test_folds": "Folds in each test",
    "max_train_size": "Largest training size",
    "min_train_size": "Smallest training share",
    "column": "Column of folds",
    "features": "Use only these columns",
    "exclude": "Leave out",
    "params": "Parameters",
    "preprocess": "Preprocessing",
    "tune": "Tune inside each fold",
    "max_candidates": "Most combinations",
    "train_scores": "Train scores",
    "cache": "Reuse earlier fits",
    "timeout_seconds": "Time limit in seconds",
    "fp": "False positive",
    "fn": "False negative",
    "tp": "True positive",
    "tn": "True negative",
    "uri": "Address",
    "url": "Address",
    "sha256": "SHA-256",
    "read": "Read options",
}
HINTS = {
    "models": "With none chosen: a linear model and a gradient-boosted one.",
    "weight": "A column of numbers: how much each row counts, in fits and in scores.",
    "time": "A time series, a hold-out or a split chosen from the table then trains on the past.",
    "group": "Rows that share a value here, such as a customer's, stay on one side of each split.",
    "positive_label": "The class that precision, recall and the like are about.",
    "test_folds": "How many of the parts each split tests on.",
    "sha256": "Runs only on the data that has this hash. Clear it to read the source afresh.",
    "labels": "Labels, such as project = churn, tie jobs into a history.",
    "gate": 'Rules as JSON, such as [{"metric": "roc_auc", "min": 0.8}].',
    "final_model": "Fit the model on every row but the final test's, to download.",
    "race": "Saves time by stopping models that fall behind. The winner is about as good as the "
    "best, and is not always the best.",
    "missing_indicators": "Automatic preprocessing adds a column to say where a number is missing.",
    "aim_at_positive_label": "Parameters such as scale_pos_weight follow the positive label.",
}
UNSET_MEANS = {"race": "no", "missing_indicators": "yes", "aim_at_positive_label": "yes"}
METHODS = {
    "auto": "Chosen from the table",
    "holdout": "Hold-out",
    "kfold": "K-fold",
    "stratified_kfold": "Stratified k-fold",
    "shuffle_split": "Repeated random hold-out",
    "leave_p_out": "Leave p out",
    "predefined": "Folds from a column",
}
METHOD_HINTS = {
    "auto": "Stratified k-fold, or a split by group or time where random folds would flatter.",
    "kfold": "The rows are dealt into parts, and each part is the test set once.",
    "stratified_kfold": "K-fold, with the same mix of the target in every part.",
}
TASKS = {"classification": "Classes", "regression": "A quantity"}
COMMON_ESTIMATORS = (
    "LogisticRegression",
    "LinearRegression",
    "Ridge",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "GaussianNB",
)


def label_of(key: str) -> str:
    return LABELS.get(key) or words(key)


def in_form_words(message: str) -> str:
    """With the form's labels in place of paths such as `dataset.time`. Quoted names are kept."""

    def labelled(found: re.Match[str]) -> str:
        return f"“{label_of(found[1])}”" if found[1] else found[0].strip("`")

    return re.sub(r"(?<!\w)'[^']*'|`?\b(?:dataset|cv)\.(\w+)`?|`", labelled, message)
