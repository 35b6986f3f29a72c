"""The final model is the pipeline that one would fit by hand, and it opens without Tenfold."""

import hashlib
import pickle

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from skops.io.exceptions import UntrustedTypesFoundException

from harness.in_process import PROJECT, in_process
from harness.loans import loans
from tenfold.jobs.exports import open_job
from tenfold.jobs.final_model import model_file
from tenfold.spec.problem import TenfoldError
from tenfold_client.model.loading import load_model, model_from

LOANS = loans()
PLAIN = ["income", "age", "region"]


@pytest.fixture
def runner(tmp_path):
    with in_process(home=tmp_path / "home", allowed_uris=[str(tmp_path)]) as running:
        yield running


@pytest.fixture
def ship(runner, tmp_path):
    def run(model, table=LOANS, dataset=(), cv=(), **request):
        table.to_csv(tmp_path / "loans.csv", index=False)
        job = runner.run(
            dataset={"uri": str(tmp_path / "loans.csv"), "target": "status", **dict(dataset)},
            models=[model],
            cv={"method": "kfold", "n_splits": 2, **dict(cv)},
            analyses={"final_model": {}},
            **request,
        )
        report = job.analyses["final_model"]
        assert "error" not in report, report
        with model_file(runner.deployment, PROJECT, job.id) as path:
            assert hashlib.sha256(path.read_bytes()).hexdigest() == report["sha256"]
            assert path.stat().st_size == report["bytes"]
            return load_model(path), job

    return run


def by_hand(estimator):
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    labels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    parts = make_column_transformer((numbers, ["income", "age"]), (labels, ["region"]))
    return make_pipeline(parts, estimator)


def test_it_equals_a_fit_by_hand_with_weights_own_columns_and_a_threshold(ship):
    spec = {"estimator": "LogisticRegression", "features": PLAIN, "threshold": 0.2}
    model, job = ship(spec, dataset={"weight": "amount", "positive_label": "bad"})
    weights = {"logisticregression__sample_weight": LOANS["amount"]}
    expected = by_hand(LogisticRegression()).fit(LOANS[PLAIN], LOANS["status"], **weights)
    new = loans(seed=1)[PLAIN[::-1]].replace({"north": "never seen"})
    proba = expected.predict_proba(new)
    np.testing.assert_allclose(model.predict_proba(new), proba, atol=1e-9)
    assert model.predict(new).tolist() == np.where(proba[:, 0] >= 0.2, "bad", "good").tolist()
    assert job.analyses["final_model"]["columns"] == PLAIN
    scorer = get_scorer("roc_auc")
    assert scorer(model, LOANS, LOANS["status"]) == scorer(expected, LOANS, LOANS["status"])


def test_it_is_tuned_and_fitted_without_the_final_tests_rows(ship, runner):
    alphas, inner = [0.01, 30, 3000], {"method": "kfold", "n_splits": 3, "shuffle": False}
    spec = {"estimator": "Ridge", "tune": {"grid": {"alpha": alphas}, "cv": inner}}
    dataset = {"target": "amount", "features": PLAIN}
    model, job = ship(spec, dataset=dataset, cv={"final_test_size": 0.25}, metrics=["r2"])
    kept = LOANS.iloc[open_job(runner.deployment, PROJECT, job.id).data.rows]
    search = GridSearchCV(by_hand(Ridge()), {"ridge__alpha": alphas}, cv=KFold(3))
    search.fit(kept[PLAIN], kept["amount"])
    report = job.analyses["final_model"]
    assert report["rows"] == len(kept) == 0.75 * len(LOANS)
    assert report["params"] == {"alpha": search.best_params_["ridge__alpha"]}
    np.testing.assert_allclose(model.predict(LOANS), search.predict(LOANS[PLAIN]))


def test_xgboost_takes_a_new_level_of_its_own_categories_as_missing(ship):
    from xgboost import XGBRegressor

    params = {"n_estimators": 5, "enable_categorical": True}
    spec = {"estimator": "XGBRegressor", "params": params, "preprocess": "none"}
    model, _ = ship(spec, dataset={"target": "amount", "features": PLAIN})
    table = LOANS[PLAIN].astype({"region": "category"})
    expected = XGBRegressor(**params).fit(table, LOANS["amount"]).predict(table)
    np.testing.assert_array_equal(model.predict(LOANS.fillna({"region": "new"})), expected)


def test_ids_targets_and_rare_words_stay_out_of_the_file(ship):
    model, job = ship({"estimator": "LogisticRegression", "threshold": "tune"}, metrics=["f1"])
    assert set(LOANS) - set(model.feature_names_in_) == {"loan_id", "status"}
    assert 0 < model.threshold == job.analyses["final_model"]["threshold"] < 1
    held = pickle.dumps(model)
    assert b"repay" in held
    assert b"ref17" not in held
    parts = model.preprocessor[0]
    for _, part, names in (*parts.transformers, *parts.transformers_):
        assert names != ["branch"] or part[-1].targets is None


def test_a_code_for_missing_is_missing_in_new_rows_too(ship):
    coded = LOANS.fillna({"income": -999})
    spec = {"estimator": "LogisticRegression", "features": PLAIN}
    model, _ = ship(spec, coded, {"read": {"missing": ["-999"]}})
    np.testing.assert_array_equal(model.predict_proba(coded), model.predict_proba(LOANS))


def test_a_declared_text_keeps_what_looks_missing(ship):
    table, read = LOANS.fillna({"note": "null"}), {"types": {"note": "text"}}
    model, _ = ship(
        {"estimator": "LogisticRegression", "features": ["note"]}, table, {"read": read}
    )
    written, empty = model.predict_proba({"note": ["null", ""]})
    assert written[0] != empty[0]


def test_a_model_that_cannot_be_saved_leaves_the_scores_standing(runner, tmp_path):
    LOANS[["age", "amount"]].to_csv(tmp_path / "t.csv", index=False)
    job = runner.run(
        dataset={"uri": str(tmp_path / "t.csv"), "target": "amount"},
        models=[{"estimator": "Ridge", "preprocess": [{"transformer": "Birch"}]}],
        cv={"method": "holdout"},
        analyses={"final_model": {}},
    )
    assert job.results[0].rank == 1
    assert "Birch" in job.analyses["final_model"]["error"]["detail"]
    opened = model_file(runner.deployment, PROJECT, job.id)
    with pytest.raises(TenfoldError, match="has no final model"):
        opened.__enter__()


def test_only_a_model_of_listed_types_is_opened():
    with pytest.raises(UntrustedTypesFoundException, match="pandas"):
        model_from(skops.io.dumps(FunctionTransformer(pd.read_csv)))
    with pytest.raises(ValueError, match="not a model from Tenfold"):
        model_from(skops.io.dumps(Ridge()))
    with pytest.raises(ValueError, match="not a model file"):
        model_from(pickle.dumps(Ridge()))


def test_it_is_deleted_with_its_job_and_a_job_that_reused_it_keeps_its_own(embedded):
    models = [{"estimator": "GaussianNB", "features": PLAIN}]
    request = embedded.request(LOANS, "status", models=models, analyses={"final_model": {}})
    first, second = embedded.run(request), embedded.run(request)
    # No two files are alike, as skops names its arrays by their addresses.
    assert first["analyses"] == second["analyses"]
    assert second["results"][0]["engine"] == "reuse"
    assert embedded.http.delete(f"/v1/jobs/{first['id']}").is_success
    assert embedded.http.get(f"/v1/jobs/{first['id']}/model").status_code == 404
    content = embedded.http.get(f"/v1/jobs/{second['id']}/model").content
    assert hashlib.sha256(content).hexdigest() == second["analyses"]["final_model"]["sha256"]
    assert set(model_from(content).predict(LOANS)) == {"bad", "good"}
