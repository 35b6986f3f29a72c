"""What holds for any call: falling back, errors, seeds, versions and warnings."""

import pkgutil
import re
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn import model_selection as ms
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import (
    LogisticRegression,
    Ridge,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from xgboost import XGBClassifier, XGBRegressor

import tenfold_client
from harness.manuals import blocks
from harness.scripts.comparing import assert_same, through_client
from harness.servers import free_port
from tenfold_client import CannotSend, Client, FindingWarning, Unavailable
from tenfold_client.request.offer import Offer, check_unpatched
from tests.client.calls import AMOUNT, WORDS, X, Y, call, scikit_learns

pytestmark = pytest.mark.usefixtures("unseeded_numpy")


def test_a_patched_class_runs_here(client, monkeypatch):
    monkeypatch.setattr(GaussianNB, "predict", lambda _, rows: np.zeros(len(rows)))
    ours, reason = through_client(call(GaussianNB()), client)
    assert_same(ours, scikit_learns(call(GaussianNB())))
    assert "predict has been replaced" in reason


def test_no_class_on_offer_looks_patched(client):
    catalog = client.catalog()
    for entry in (*catalog["estimators"], *catalog["transformers"]):
        check_unpatched(object.__new__(pkgutil.resolve_name(entry["class_path"])))


def test_routed_groups_fall_back_on_the_splits_that_were_drawn(client):
    def given():
        cv = ms.GroupShuffleSplit(2, random_state=np.random.RandomState(0))
        groups = {"groups": np.arange(60) // 5}
        return call(GaussianNB(), y=WORDS, cv=cv, params=groups, scoring=["f1", "accuracy"])

    with sklearn.config_context(enable_metadata_routing=True):
        ours, reason = through_client(given(), client)
        assert_same(ours, scikit_learns(given()))
    assert "scorer that fails" in reason


def test_it_can_raise_instead(client):
    with pytest.raises(CannotSend, match="return_estimator"):
        through_client(call(SVC(), return_estimator=True), client, fallback="raise")


@pytest.mark.parametrize(
    "given",
    [
        call(SVC(), scoring="rmse"),
        call(SVC(), scoring=["f1"], function="cross_val_score"),
        call(SVC(), y=Y[1:]),
        call(SVC(), cv=ms.ShuffleSplit(2), function="cross_val_predict"),
        call(SVC(), function="cross_val_predict", method="predict_proba"),
        call(XGBClassifier(n_estimators=1), y=Y + 1),
        call(SVC(), folds=3),
    ],
)
def test_wrong_calls_get_scikit_learns_errors(client, given):
    with pytest.raises((ValueError, TypeError, AttributeError)) as theirs:
        scikit_learns(given)
    with pytest.raises(type(theirs.value), match=re.escape(str(theirs.value)[:25])):
        through_client(given, client)


def test_splits_that_were_drawn_here_are_still_there_to_fall_back_on(client):
    def given():
        splits = ms.KFold(2, shuffle=True, random_state=0).split(X)
        return call(GaussianNB(), y=WORDS, cv=splits, scoring=["f1", "accuracy"])

    ours, reason = through_client(given(), client)
    assert reason
    assert_same(ours, scikit_learns(given()))


@pytest.mark.parametrize(
    ("estimator", "runs_here"),
    [
        (RandomForestRegressor(2), True),
        (HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=3), False),
        (HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=3, max_features=0.5), True),
    ],
)
def test_a_global_seed_gives_scikit_learns_draws(client, estimator, runs_here):
    given = call(estimator, y=AMOUNT, cv=ms.KFold(2, shuffle=True))
    np.random.seed(3)
    ours, reason = through_client(given, client)
    np.random.seed(3)
    assert_same(ours, scikit_learns(given))
    assert bool(reason) == runs_here


def test_without_any_seed_each_call_draws_anew(client):
    given = call(RandomForestRegressor(2), y=AMOUNT, function="cross_val_score")
    first, second = (through_client(given, client, fallback="raise")[0] for _ in range(2))
    assert (first != second).all()


def test_an_unseeded_shuffle_reports_the_folds_that_ran(client):
    given = call(Ridge(), y=AMOUNT, cv=ms.KFold(2, shuffle=True), return_indices=True)
    ours, _ = through_client(given, client, fallback="raise")
    splits = zip(*ours["indices"].values(), strict=True)
    assert ours["test_score"] == pytest.approx(ms.cross_val_score(Ridge(), X, AMOUNT, cv=splits))
    assert given.options["cv"].random_state is None


@pytest.mark.parametrize(
    ("library", "estimator"), [("sklearn", Ridge()), ("xgboost", XGBRegressor(n_estimators=1))]
)
def test_another_version_runs_here(client, monkeypatch, library, estimator):
    monkeypatch.setattr(f"{library}.__version__", "1.6.0")
    assert "1.6.0" in through_client(call(estimator, y=AMOUNT), client)[1]


def test_the_versions_that_ran_a_job_have_the_last_word(embedded, monkeypatch):
    catalog = embedded.http.get("/v1/catalog").json() | {"pools": []}
    catalog["versions"]["scikit-learn"] = "1.6.0"
    monkeypatch.setattr(sklearn, "__version__", "1.6.0")
    with Client(embedded.url, trust_env=False) as client:
        monkeypatch.setattr(client, "offer", lambda: Offer(lambda: catalog))
        assert "1.6.0" in through_client(call(Ridge(), y=AMOUNT), client)[1]


def test_a_table_over_the_limit_is_not_uploaded(client, monkeypatch):
    monkeypatch.setattr(Offer, "limits", {"max_dataset_bytes": 1_000})
    monkeypatch.setattr(client, "upload", None)
    assert "limit" in through_client(call(GaussianNB()), client)[1]


def test_the_manual(embedded, monkeypatch):
    monkeypatch.setenv("TENFOLD_URL", embedded.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    exec("".join(blocks("docs/reference/scikit-learn.md", "python")), names := {})
    expected = ms.cross_val_predict(names["model"], names["X"], names["y"], method="predict_proba")
    assert_same(names["probabilities"], expected)


def test_findings_and_unconverged_fits_are_warnings(client):
    frame = pd.DataFrame({"noise": X[:, 1], "refund": Y * 20.0})
    with pytest.warns((FindingWarning, ConvergenceWarning)) as caught:
        call(LogisticRegression(max_iter=1), frame).run(tenfold_client, client=client)
    leak, unconverged = (each.message for each in caught)
    assert (leak.code, leak.columns) == ("target_leak", ("refund",))
    assert isinstance(unconverged, ConvergenceWarning)


def test_a_sparse_matrix_is_not_taken_for_a_column_of_ids(client):
    rows, y = make_classification(200, 4, random_state=0)
    with warnings.catch_warnings(action="error", category=FindingWarning):
        call(SVC(), sparse.csr_array(rows), y).run(tenfold_client, client=client, fallback="raise")


def test_a_service_that_is_down_is_an_error_even_for_a_call_that_would_run_here():
    url = f"http://127.0.0.1:{free_port()}"
    with Client(url, retry_seconds=0, trust_env=False) as client, pytest.raises(Unavailable):
        through_client(call(SVC(), return_estimator=True), client)
