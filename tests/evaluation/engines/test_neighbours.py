import numpy as np
import pytest
from scipy.spatial.distance import cdist

from harness.tables import data_of
from tenfold.evaluation.engines.neighbours.engine import NeighboursEngine
from tenfold.evaluation.engines.neighbours.search import NeighbourIndex
from tenfold.evaluation.engines.quick.preprocessing import quick_preprocessor
from tenfold.evaluation.engines.shortcuts.base import Workload
from tenfold.evaluation.engines.shortcuts.blocks import Block, FoldSize
from tenfold.evaluation.estimators.build import build_estimator
from tests.evaluation.engines.support import job_of, served_share
from tests.evaluation.engines.tables import labels_of, ordinary, with_gaps
from tests.evaluation.splitters.support import cv_of
from tests.evaluation.support import preprocessed

ENGINE = NeighboursEngine()
KFOLD, LEAVE_ONE_OUT = cv_of("kfold", n_splits=3), cv_of("leave_one_out")


def job(X, signal, cv, task="classification", ks=(1, 6), preprocess="auto", **params):
    kind, y = (
        ("Regressor", signal) if task == "regression" else ("Classifier", labels_of(signal, 3))
    )
    model = {"params": params, "grid": {"n_neighbors": ks}, "preprocess": preprocess}
    return job_of(data_of(X, y, task), cv, model | {"estimator": f"KNeighbors{kind}"})


@pytest.mark.parametrize(("rows", "columns"), [(9, 3), (13, 3), (997, 8), (1200, 2)])
@pytest.mark.parametrize("power", [1, 2, np.inf])
def test_the_search_finds_the_nearest_and_bounds_the_rest(rows, columns, power):
    random = np.random.default_rng(rows)
    points, queries = (random.normal(size=(count, columns)) + 1e6 for count in (rows, 300))
    found, lower_bound = NeighbourIndex(points, power, threads=2).nearest(queries, 12)
    distances = cdist(queries, points, "minkowski", p=power)
    np.testing.assert_array_equal(np.sort(found), np.sort(np.argsort(distances)[:, :12]))
    np.put_along_axis(distances, found, np.inf, axis=1)
    assert (lower_bound <= distances.min(axis=1)).all()


@pytest.mark.parametrize("cv", [KFOLD, cv_of("leave_p_out", p=2, max_splits=8)])
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(
    "params",
    [{}, {"weights": "distance"}, {"algorithm": "brute"}, {"metric": "manhattan"}, {"p": 3}],
)
def test_what_is_served(cv, task, params):
    assert served_share(ENGINE, job(*ordinary(), cv, task, **params)) == 1


def test_a_fold_that_changes_the_scale_is_not_answered_from_the_whole_tables_list():
    X, signal = ordinary(60, 2)
    X.loc[[3, 4], "x0"] = 400, 30
    share = served_share(
        ENGINE, job(with_gaps(X, np.random.default_rng(0), 0.02), signal, LEAVE_ONE_OUT)
    )
    assert 0.9 < share <= 1


@pytest.mark.parametrize("missing", [0, 0.3])
def test_no_row_off_the_short_list_is_nearer_than_the_bound(missing):
    X, signal = ordinary(80, 3)
    X = with_gaps(np.sign(X - X.median()) + X / 20, np.random.default_rng(0), missing)
    pairs = job(X, signal, cv_of("leave_p_out", p=3, max_splits=300), ks=[2])
    context, models = pairs.context, {each: build_estimator(each.spec) for each in pairs.candidates}
    (strategy,) = ENGINE.strategies(Workload(context, FoldSize.of(context), models))
    found, _ = strategy.neighbours(Block(context, pairs.every_fold))
    auto = quick_preprocessor("auto", context.data, 0)
    sides = (preprocessed(auto, context.data, *context.folds.split(at)) for at in pairs.every_fold)
    true = np.vstack([cdist(test, train) for train, test in sides])
    within = [(each < found.lower_bound[:, None]).sum(axis=1) for each in (found.distances, true)]
    np.testing.assert_array_equal(*within)
    assert within[0].mean() > 5


def test_weighted_votes_whose_rank_rounding_would_decide_are_declined():
    X, y = np.array([[0.0, 0.3, 10.0, 10.3, 0.1, 10.1]]).T, [0, 1, 0, 1, 0, 1]
    params = {"n_neighbors": 2, "weights": "distance", "algorithm": "kd_tree"}
    model = {"estimator": "KNeighborsClassifier", "params": params, "preprocess": "none"}
    last_two = cv_of("holdout", test_size=2, shuffle=False)
    assert served_share(ENGINE, job_of(data_of(X, y, "classification"), last_two, model)) == 0
    X[-1] = 10.05
    assert served_share(ENGINE, job_of(data_of(X, y, "classification"), last_two, model)) == 1


def test_a_tree_is_asked_about_tied_rows():
    X, signal = ordinary(120, 2)
    assert served_share(ENGINE, job(X.round(), signal, KFOLD)) == 1


def test_ties_that_a_scan_would_break_by_rounding_are_declined():
    X, signal = ordinary(120, 2)
    assert served_share(ENGINE, job((X / 3).round(), signal, KFOLD, algorithm="brute")) == 0


def test_ties_between_rows_of_one_class_do_not_matter():
    X, signal = ordinary(20)
    twice = job(np.tile(X, (2, 1)), np.tile(signal, 2), LEAVE_ONE_OUT, ks=[2], algorithm="brute")
    assert served_share(ENGINE, twice) == 1


def test_an_offset_that_spoils_a_refits_scan_is_declined():
    X, signal = ordinary()
    spoilt = job(X + 1e8, signal, KFOLD, preprocess="none", algorithm="brute")
    assert served_share(ENGINE, spoilt) == 0


@pytest.mark.parametrize("cv", [KFOLD, LEAVE_ONE_OUT])
def test_more_neighbours_than_training_rows_is_left_to_fail_in_a_refit(cv):
    assert served_share(ENGINE, job(*ordinary(12), cv, ks=[3, 12])) == 0.5


@pytest.mark.parametrize("params", [{"metric": "cosine"}, {"p": 0.5}])
def test_other_distances_are_left_to_refit(params):
    other = job(*ordinary(), KFOLD, **params)
    assert ENGINE.plan(other.context, other.candidates) == []
