"""Analyses, segments and curves as DataFrames; the model and the report as files."""

import copy
from hashlib import sha256
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from tenfold_client import AnalysisFailed, Client, NotFound, ServiceError

COST = {"metric": "cost", "fp": 1, "fn": 4, "name": "<b>loss"}


def table():
    random = np.random.default_rng(0)
    signal, noise = random.normal(size=(2, 300))
    y = np.where(signal + random.normal(0, 0.7, 300) > 0.5, "yes", "no")
    return pd.DataFrame({"noise": noise, "signal": signal, "shop": ["a", "b", "c"] * 100, "y": y})


@pytest.fixture(scope="module")
def job(embedded):
    analyses = {name: {} for name in ("importance", "learning_curve", "final_model")}
    with Client(embedded.url, trust_env=False) as client:
        yield client.evaluate(
            table(),
            "y",
            models={"estimator": "GaussianNB", "name": "<i>mine</i> & co"},
            cv=3,
            metrics=[COST, "roc_auc"],
            analyses=analyses | {"permutation_test": {"permutations": 19}},
        )


def test_a_metric_with_parameters_goes_by_its_name(job):
    held = job.predictions()
    mistakes = held[held["actual"] != held["predicted"]]
    assert job.score() == pytest.approx(mistakes["actual"].map({"no": 1, "yes": 4}).sum() / 300)
    assert job.results()["metric"].tolist() == ["<b>loss", "roc_auc"]


def test_the_analyses_find_what_was_planted(job):
    importance = job.importance()
    assert importance.loc[0, "column"] == "signal"
    assert (
        0 < importance.loc[0, "low"] < importance.loc[0, "importance"] < importance.loc[0, "high"]
    )
    curve = job.learning_curve().set_index(["metric", "train_size"])
    assert len(curve) == 2 * len(job.analysis("learning_curve")["points"])
    assert curve.loc[("roc_auc", 1), "value"] == pytest.approx(job.score("roc_auc"))
    assert curve.loc[("roc_auc", 1), "n_train"] == 200
    (test,) = job.permutation_test().itertuples()
    assert (test.value, test.p_value) == pytest.approx((job.score(), 1 / 20))


def test_segments_and_class_counts_agree_with_the_predictions(job):
    held = job.predictions()
    held = held.assign(shop=table()["shop"].to_numpy()[held["row"]], yes=held["predicted"] == "yes")
    rates = job.segments("shop").query("metric == 'selection_rate'").set_index("segment")
    for shop in "abc":
        inside, rest = (held["yes"][(held["shop"] == shop) == side].mean() for side in (1, 0))
        found = rates.loc[shop]
        assert found[["rows", "value", "gap"]].tolist() == pytest.approx(
            [100, inside, inside - rest]
        )
        assert found["gap_low"] < found["gap"] < found["gap_high"]
    counted = held[held["actual"] == "yes"].groupby("fold").size()
    assert job.folds()["n_test_yes"].tolist() == counted.tolist()


def test_a_curves_thresholds_give_its_rates(job):
    scores = job.predictions().query("actual == 'no'")["proba_yes"]
    point = job.curve("roc").query("false_positive_rate >= 0.2").iloc[0]
    assert (scores >= point["threshold"]).mean() == pytest.approx(0.2, abs=0.02)


def test_a_model_is_saved_only_with_the_checksum_of_its_report(job, tmp_path):
    job.save_model(path := tmp_path / "model.skops")
    assert sha256(path.read_bytes()).hexdigest() == job.analysis("final_model")["sha256"]

    path.write_text("the one in use")
    other = changed(job, "final_model", {"sha256": "0" * 64})
    with pytest.raises(ServiceError, match="SHA-256"):
        other.save_model(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["the one in use"]


def changed(job, analysis, report):
    other = type(job)(job._transport, copy.deepcopy(job.document))
    other.document["analyses"][analysis] = report
    return other


def test_an_analysis_that_failed_or_was_not_asked_for_says_so(job):
    failed = changed(job, "importance", {"error": {"code": "why", "detail": "Too few rows."}})
    with pytest.raises(AnalysisFailed, match="importance failed: Too few rows"):
        failed.check().importance()
    assert "importance failed: Too few rows" in failed._repr_html_()
    with pytest.raises(NotFound, match="did not ask"):
        job.analysis("other")


def test_a_notebook_shows_the_leaderboard_with_names_as_text(job):
    head, first, *_ = ElementTree.fromstring(job._repr_html_()).iter("tr")
    assert [cell.text for cell in head] == ["rank", "model", "<b>loss", "roc_auc"]
    assert first[1].text == "<i>mine</i> & co"
    assert float(first[2].text.split()[0]) == pytest.approx(job.score(), rel=1e-3)
