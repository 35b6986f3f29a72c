"""A race, through a whole job, against the same job without one."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from harness.in_process import PROJECT, in_process
from tenfold.evaluation.engines import refit
from tenfold.jobs.documents import get_job, list_folds
from tenfold.jobs.exports import diagnostics_of
from tenfold.spec.problem import TenfoldError
from tenfold_client import Client
from tests.evaluation.analyses.support import linear_table

DEPTHS = {"max_depth": [1, 2, 5, 6]}
TREES = {"estimator": "DecisionTreeRegressor", "name": "t", "preprocess": "none", "grid": DEPTHS}
STUMP = "t(max_depth=1)"


class OwnLogistic(LogisticRegression):
    """A class that no service has."""


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    folder = tmp_path_factory.mktemp("race")
    linear_table(1200).to_parquet(folder / "table.parquet")
    with in_process(home=folder / "home", allowed_uris=[str(folder)]) as runner:
        dataset = {"uri": str(folder / "table.parquet"), "target": "y"}
        cv = {"method": "kfold", "n_splits": 6}
        usual = {"dataset": dataset, "cv": cv, "metrics": ["rmse"], "models": [TREES], "race": True}
        runner.race = lambda **request: runner.run(**usual | {"cache": False} | request)
        runner.folder = folder
        yield runner


def stops(job):
    return {each.model: each.stopped_after for each in job.results if each.stopped_after}


def fold_scores(runner, job):
    folds = list_folds(runner.deployment, PROJECT, job.id, None, 1000, None).items
    return {(each.model, each.fold): each.scores for each in folds}


def test_losers_stop_and_the_rest_score_as_without_a_race(runner, monkeypatch):
    whole, progress = runner.race(race=False), []
    raced = runner.race()
    assert stops(raced)[STUMP] == 1
    assert raced.best.model == raced.selected.model == whole.best.model
    for ours, theirs in zip(raced.results, whole.results, strict=True):
        assert (ours.rank is None) == bool(ours.stopped_after)
        assert ours.scores == ({} if ours.stopped_after else theirs.scores)
    ran = fold_scores(runner, raced)
    assert len(ran) == sum(each.stopped_after or 6 for each in raced.results)
    assert ran == {key: scores for key, scores in fold_scores(runner, whole).items() if key in ran}
    assert not stops(raced).keys() & {name for c in raced.comparisons for name in (c.a, c.b)}
    assert raced.progress.done == raced.progress.total == 24
    assert diagnostics_of(runner.deployment, PROJECT, raced.id, None)
    with pytest.raises(TenfoldError, match="fold"):
        diagnostics_of(runner.deployment, PROJECT, raced.id, STUMP)

    def note_progress(step):
        ref = step.claim.job if hasattr(step, "claim") else getattr(step, "job", None)
        if ref:
            progress.append(get_job(runner.deployment, PROJECT, ref.id).parsed().progress.done)

    monkeypatch.setattr(runner, "after_step", note_progress)
    runner.race()
    assert progress == sorted(progress)
    assert progress[-1] == 24


@pytest.mark.parametrize("earlier_races", [False, True])
def test_neither_reuse_nor_slots_change_the_result(runner, earlier_races):
    def told(job):
        results = [each.model_dump(exclude={"engine", "engine_folds"}) for each in job.results]
        return results, job.selected, job.comparisons, fold_scores(runner, job)

    cv = {"method": "kfold", "n_splits": 6, "seed": 1 + earlier_races}
    alone = runner.race(cv=cv)
    runner.slots = 5
    try:
        spread = runner.race(cv=cv, race=earlier_races)
    finally:
        runner.slots = 1
    reused = runner.race(cv=cv, cache=True)
    assert {each.engine for each in reused.results} == {"reuse"}
    assert told(reused) == told(alone)
    assert not earlier_races or told(spread) == told(alone)


def test_models_asked_for_by_name_run_to_the_end(runner):
    job = runner.race(
        cv={"method": "kfold", "n_splits": 6, "final_test_size": 0.2},
        gate=[{"metric": "rmse", "not_worse_than": {"model": STUMP}}],
        analyses={"importance": {"model": "t(max_depth=2)", "repeats": 1}},
    )
    assert not {STUMP, "t(max_depth=2)"} & stops(job).keys()
    assert job.gate.passed
    assert job.analyses["importance"]["columns"][0]["column"] == "a"
    assert job.final_test.model == job.best.model


def test_models_of_a_fast_engine_run_at_once_and_can_stop_the_others(runner):
    ridges = {"estimator": "Ridge", "grid": {"alpha": [1, 1e6]}}
    job = runner.race(models=[ridges, TREES | {"grid": {"max_depth": [1, 2]}}])
    assert [each.stopped_after for each in job.results] == [None, None, 1, 1]
    assert job.progress.done == job.progress.total


def test_a_lone_finisher_was_still_picked(runner):
    job = runner.race(
        models=[TREES | {"grid": {"max_depth": [1, 5]}}],
        gate=[{"metric": "rmse", "max": 9}],
        analyses={"permutation_test": {"permutations": 2}},
    )
    assert stops(job) == {STUMP: 1}
    assert "less the luck" in job.gate.checks[0].reason
    assert job.analyses["permutation_test"]["models_tested"] == 2


def test_a_leader_that_blows_up_on_one_row_does_not_win(runner):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(600, 2)), columns=["a", "b"])
    table["y"] = 2 * table["a"] + random.normal(size=600) / 5
    table.loc[list(KFold(6, shuffle=True, random_state=0).split(table))[4][1][0], "b"] = 1e6
    table.to_parquet(path := runner.folder / "typo.parquet")
    models = [{"estimator": "LinearRegression"}, TREES | {"grid": {"max_depth": [3, 5]}}]
    request = {"dataset": {"uri": str(path), "target": "y"}, "models": models}
    raced, whole = runner.race(**request), runner.race(**request, race=False)
    assert raced.best.model == whole.best.model == "t(max_depth=5)"
    assert raced.best.scores == whole.best.scores
    assert raced.progress.done == raced.progress.total


def test_when_the_leader_fails_those_that_it_stopped_go_on(runner, monkeypatch):
    fit, fits = refit._fit, []

    def failing_later(context, shared, *rest):
        if shared.candidates[0].spec.params["max_depth"] == 5:
            fits.append(1)
            assert len(fits) < 3
        return fit(context, shared, *rest)

    monkeypatch.setattr(refit, "_fit", failing_later)
    job = runner.race(models=[TREES | {"grid": {"max_depth": [1, 3, 5]}}])
    assert job.error.code == "model_failed"
    assert [(each.rank, each.stopped_after) for each in job.results] == [
        (None, 1),
        (1, None),
        (None, None),
    ]


@pytest.mark.parametrize(
    "cv",
    [
        {"method": "time_series", "n_splits": 6},
        {"method": "kfold", "n_splits": 3, "repeats": 2},
        {"method": "bootstrap", "n_splits": 4},
        {"method": "holdout"},
    ],
)
def test_other_splits(runner, cv):
    models = [TREES | {"grid": {"max_depth": [1, 5]}}]
    raced, whole = (runner.race(cv=cv, models=models, race=each) for each in (True, False))
    assert stops(raced) == {"time_series": {STUMP: 3}, "holdout": {}}.get(cv["method"], {STUMP: 1})
    assert raced.best.scores == whole.best.scores


def test_a_race_inside_tune_chooses_alike_with_fewer_fits(runner, monkeypatch):
    fit, fits = refit._fit, []
    monkeypatch.setattr(refit, "_fit", lambda *given: fits.append(1) or fit(*given))

    def tuned(race):
        fits.clear()
        model = TREES | {"grid": None, "tune": {"grid": {"max_depth": [1, 2, 5]}, "race": race}}
        job = runner.race(models=[model], race=False, cv={"method": "kfold", "n_splits": 2})
        return job.best.scores["rmse"].value, len(fits)

    (value, count), (raced_value, raced_count) = tuned(False), tuned(True)
    assert np.isclose(raced_value, value, rtol=1e-12)
    assert raced_count < 0.7 * count


def test_on_two_slots_beside_a_model_fitted_elsewhere(service):
    table = linear_table(600).assign(y=lambda rows: rows.y > 0, shop=np.arange(600) // 4)
    tree = {"estimator": "DecisionTreeClassifier", "params": {"max_depth": 3}}
    models = [tree, tree | {"features": ["c"]}, {"estimator": OwnLogistic(), "features": ["b"]}]
    with Client(service.url) as client:
        job = client.evaluate(table, "y", models=models, group="shop", cv=5, race=True)
        assert [each["stopped_after"] for each in job.document["results"]] == [None, 1, None]
        assert job.predictions()["model"].nunique() == 2
    page = service.http.get(f"/jobs/{job.id}")
    assert "stopped" in page.text.lower()
