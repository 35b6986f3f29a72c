import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import ks_2samp, kstest
from sklearn import linear_model, naive_bayes
from sklearn.model_selection import cross_val_score, permutation_test_score

from tenfold.evaluation.analyses.permutation_test import ShuffledScores, Shuffler
from tests.evaluation.analyses.support import FOLDS, RIDGE, linear_table, prepared

KFOLD = {"method": "kfold", "n_splits": 4}


def null_scores(job, count):
    scores = ShuffledScores(parts=count, metric=job.request.metrics[0], pooled=False)
    return scores.compute(job, job.candidates[0], np.arange(count))


def scored_by_scikit_learn(job, estimator, X, y, scoring):
    cv = [job.folds.split(fold) for fold in range(job.folds.count)]
    return cross_val_score(estimator, X, y, cv=cv, scoring=scoring).mean()


def test_it_agrees_with_scikit_learn(analyse):
    table = linear_table(120)
    X, y = table[list("abc")].to_numpy(), table.y.to_numpy()
    value, null, _ = permutation_test_score(linear_model.Ridge(), X, y, cv=FOLDS, n_permutations=60)
    report = analyse("permutation_test", table, RIDGE, metrics=["r2"])
    assert (report["value"], report["p_value"]) == (pytest.approx(value), 1 / 200)
    assert ks_2samp(report["null_scores"], null).pvalue > 0.01


@pytest.mark.parametrize(
    ("estimator", "metric"),
    [
        (linear_model.Ridge(), "r2"),
        (linear_model.LinearRegression(), "r2"),
        (naive_bayes.GaussianNB(), "neg_log_loss"),
        (naive_bayes.MultinomialNB(), "neg_log_loss"),
        (naive_bayes.BernoulliNB(), "neg_log_loss"),
        (naive_bayes.GaussianNB(), "accuracy"),
        (linear_model.RidgeClassifier(), "accuracy"),
    ],
    ids=str,
)
def test_each_shuffle_scores_as_a_refit_on_it_does(estimator, metric):
    table = linear_table(120)
    X = table[list("abc")].clip(lower=0)
    y = table.y if metric == "r2" else np.digitize(table.y, [-1, 1])
    model = {"estimator": type(estimator).__name__, "preprocess": "none"}
    job = prepared(X.assign(y=y), model, cv=KFOLD, metrics=[metric])
    shuffles = (X.to_numpy()[Shuffler(job).donors(number)] for number in range(3))
    expected = [scored_by_scikit_learn(job, estimator, each, y, metric) for each in shuffles]
    assert null_scores(job, 3) == pytest.approx(expected)


def test_p_values_are_uniform_under_the_null_with_stratified_folds():
    p_values, model = [], {"estimator": "GaussianNB", "preprocess": "none"}
    for seed in range(60):
        X, y = linear_table(40, seed)[["a"]], np.arange(40) % 2
        cv = {"method": "stratified_kfold", "n_splits": 2, "seed": seed}
        job = prepared(X.assign(y=y), model, cv=cv, metrics=["neg_log_loss"])
        value = scored_by_scikit_learn(job, naive_bayes.GaussianNB(), X.values, y, "neg_log_loss")
        p_values.append((1 + np.sum(np.array(null_scores(job, 39)) >= value)) / 40)
    assert kstest(p_values, "uniform").pvalue > 0.01


def test_the_best_of_several_is_tested_against_the_best_of_each_shuffle(analyse):
    table = linear_table(80).assign(y=np.random.default_rng(1).normal(size=80))
    models = [RIDGE | {"name": each, "features": [each]} for each in "abc"]
    picked = analyse("permutation_test", table, models, metrics=["mse"])
    named = analyse("permutation_test", table, models, {"model": picked["model"]}, metrics=["mse"])
    assert (picked["models_tested"], named["models_tested"]) == (3, 1)
    assert np.less_equal(picked["null_scores"], named["null_scores"]).all()
    assert picked["p_value"] > named["p_value"]


def test_rows_stay_within_their_groups():
    table = linear_table().assign(site=np.arange(400) % 20)
    shuffler = Shuffler(prepared(table, RIDGE, {"group": "site"}, cv=KFOLD))
    donors = shuffler.donors(0)
    assert (sorted(donors), shuffler.kind) == (list(range(400)), "within_groups")
    assert (donors % 20 == table.site).all()
    assert (donors != np.arange(400)).mean() > 0.9


@pytest.mark.parametrize("copies", [False, True])
def test_groups_with_one_target_and_sets_of_copies_move_whole(analyse, copies):
    table = linear_table(40).loc[np.arange(40).repeat(3)].reset_index(names="site")
    roles = {"features": list("abc")} if copies else {"group": "site"}
    cv = KFOLD | ({"keep_copies_together": True} if copies else {})
    donors = Shuffler(prepared(table, RIDGE, roles, cv=cv)).donors(0)
    assert (np.ptp(donors.reshape(40, 3) // 3, axis=1) == 0).all()
    report = analyse("permutation_test", table, RIDGE, {"permutations": 19}, roles, cv=cv)
    assert (report["shuffle"], report["p_value"]) == ("whole_groups", 0.05)


def test_each_series_is_shifted_in_time_and_keeps_its_order():
    a, y = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(2, 120)))
    table = pd.DataFrame({"a": a, "y": y, "day": np.arange(120) // 2})
    shuffler = Shuffler(prepared(table, RIDGE, {"time": "day"}, cv={"method": "time_series"}))
    shifts = [set((shuffler.donors(number) - np.arange(120)) % 120) for number in range(20)]
    assert all(len(each) == 1 and min(each) % 2 == 0 for each in shifts)
    assert len(set.union(*shifts)) > 10


def test_groups_move_whole_where_no_feature_varies_within_them(analyse):
    table = linear_table(40).loc[np.arange(40).repeat(4)].reset_index(names="site")
    table["y"] += np.random.default_rng(1).normal(0, 2, 160)
    report = analyse("permutation_test", table, RIDGE, {"permutations": 19}, {"group": "site"})
    assert (report["shuffle"], report["p_value"]) == ("whole_groups", 0.05)


@pytest.mark.parametrize(
    ("roles", "shuffle"),
    [
        ({}, "within_times"),
        ({"series": "site"}, "whole_groups"),
        ({"group": "site"}, "whole_groups"),
    ],
)
def test_a_few_times_do_not_hide_a_strong_model(analyse, roles, shuffle):
    table = linear_table(200).assign(year=np.arange(200) // 40, site=np.arange(200) % 40)
    table = table if roles else table.drop(columns="site")
    roles, cv = {"time": "year", **roles}, {"method": "time_series", "n_splits": 2}
    cv = KFOLD if "group" in roles else cv
    report = analyse("permutation_test", table, RIDGE, {"permutations": 39}, roles, cv=cv)
    assert (report["shuffle"], report["p_value"]) == (shuffle, 0.025)
    donors = Shuffler(prepared(table, RIDGE, roles, cv=cv)).donors(0)
    assert (donors // 40 == table.year).all()


def test_series_that_start_late_swap_only_with_each_other():
    table = linear_table(200).assign(year=np.arange(200) // 40, site=np.arange(200) % 40)
    table = table[table.year >= table.site % 3].reset_index(drop=True)
    cv = {"method": "time_series", "n_splits": 2}
    donors = Shuffler(prepared(table, RIDGE, {"time": "year", "series": "site"}, cv=cv)).donors(0)
    lent = table.loc[donors].reset_index(drop=True)
    assert sorted(donors) == list(table.index)
    assert (lent.year == table.year).all()
    assert (lent.site != table.site).mean() > 0.7
