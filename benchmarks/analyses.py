"""Whole jobs with one analysis, beside scikit-learn doing the same work at its best `n_jobs`.

With `--cpu`, both sides run in this process on one core, and are timed by the processor's clock.
"""

import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import learning_curve, permutation_test_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from benchmarks.measuring import duration, interleaved, print_header, print_row
from benchmarks.workloads import as_auto, classes, credit, kfold, numbers, stratified
from harness.in_process import in_process
from harness.service import Service
from harness.tables import frame_of

SIZES = [0.1, 0.25, 0.5, 1.0]
FOREST = RandomForestClassifier(n_estimators=30, random_state=0)
RIDGE = "Ridge, 20,000 x 20", Ridge(), numbers(20_000, 20)
LOGISTIC = "Logistic, credit_data", LogisticRegression(), credit
CASES = [
    ("importance", *RIDGE),
    ("importance", *LOGISTIC),
    ("importance", "Forest, 2,000 x 12", FOREST, classes(2000, 12)),
    ("learning_curve", *RIDGE),
    ("learning_curve", "Ridge, 200,000 x 50", Ridge(), numbers(200_000, 50)),
    ("learning_curve", *LOGISTIC),
    ("learning_curve", "Forest, 2,000 x 12", FOREST, classes(2000, 12)),
    ("permutation_test", "Ridge, 2,000 x 20", Ridge(), numbers(2000, 20)),
    ("permutation_test", "Naive Bayes, 2,000 x 20", GaussianNB(), classes(2000, 20)),
]


def importance_by_fold(model, X, y, cv, scoring, n_jobs):
    def of_fold(train, test):
        fitted = clone(model).fit(X.take(train, axis=0), y[train])
        held = X.take(test, axis=0), y[test]
        return permutation_importance(fitted, *held, scoring=scoring).importances_mean

    return np.mean(Parallel(n_jobs)(delayed(of_fold)(*split) for split in cv.split(X, y)), axis=0)


PEERS = {
    "importance": importance_by_fold,
    "learning_curve": partial(learning_curve, train_sizes=SIZES, shuffle=True, random_state=0),
    "permutation_test": partial(permutation_test_score, n_permutations=199),
}


def check_agreement(key, report, metric, expected):
    """The two sides draw different samples, so only what does not depend on them is exact."""
    if key == "importance":
        found = sorted(each["importance"] for each in report["columns"])
        np.testing.assert_allclose(found, np.sort(expected), atol=0.1 * expected.max())
    elif key == "learning_curve":
        found = report["points"][-1]["scores"][metric]["value"]
        np.testing.assert_allclose(found, expected[2][-1].mean(), atol=0.01)
    else:
        np.testing.assert_allclose([report["value"], report["p_value"]], expected[::2])


@contextmanager
def over_http(folder):
    with Service(folder, 2) as service:

        def job(table, **request):
            asked = {"dataset": {"id": service.upload(table), "target": "y"}, **request}
            return lambda: service.run(asked)["analyses"]

        yield job


@contextmanager
def on_one_core(folder):
    with in_process(home=folder, allowed_uris=[str(folder)]) as runner:

        def job(table, **request):
            table.to_parquet(path := folder / "table.parquet")
            return lambda: runner.run(dataset={"uri": str(path), "target": "y"}, **request).analyses

        yield job


def cpu_seconds(action):
    started = time.process_time()
    action()
    return time.process_time() - started


def compare(case, new_job, cpu):
    key, title, estimator, table = case
    X, y = table()
    y, is_raw = np.asarray(y), hasattr(X, "columns")
    (cv, splitter), metric = (
        (stratified(5), "roc_auc") if is_classifier(estimator) else (kfold(5), "r2")
    )
    model = {
        "estimator": type(estimator).__name__,
        "params": {"n_estimators": 30, "random_state": 0} if estimator is FOREST else {},
        "preprocess": "auto" if is_raw else "none",
    }
    ours = new_job(
        frame_of(X, y),
        models=[model],
        cv=cv | {"method": "stratified_kfold" if is_classifier(estimator) else "kfold"},
        metrics=[metric],
        analyses={key: {}},
        cache=False,
    )
    pipeline = make_pipeline(as_auto(), estimator) if is_raw else estimator
    peers = {
        n_jobs: partial(PEERS[key], pipeline, X, y, cv=splitter, scoring=metric, n_jobs=n_jobs)
        for n_jobs in ((1,) if cpu else (1, 2))
    }
    check_agreement(key, ours()[key], metric, peers[max(peers)]())
    actions = peers | {"ours": ours}
    seconds = (
        {n: cpu_seconds(each) for n, each in actions.items()} if cpu else interleaved(actions, 2)
    )
    own, peer = seconds.pop("ours"), min(seconds.values())
    print_row(f"`{key}`", title, duration(peer), duration(own), f"{peer / own:.3g}x")


def main(words):
    """Times the analyses that are named, or all of them."""
    cpu, named = "--cpu" in words, set(words) - {"--cpu"}
    set_up = on_one_core if cpu else over_http
    with tempfile.TemporaryDirectory() as folder, set_up(Path(folder)) as new_job:
        print_header("Analysis", "Model", "scikit-learn", "Tenfold", "Ratio")
        for case in CASES:
            if not named or case[0] in named:
                compare(case, new_job, cpu)


if __name__ == "__main__":
    main(sys.argv[1:])
