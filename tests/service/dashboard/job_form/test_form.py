"""The form over HTTP: what it offers, the request that it makes, and its refusals."""

from uuid import uuid4

import numpy as np
import pandas as pd
import pytest

from harness.forms import Form, drawn, post, run, run_as_filled
from harness.jobs import churn_table
from tenfold.evaluation.analyses.registry import ANALYSES
from tenfold.spec.dataset import DatasetRef, ReadOptions
from tenfold.spec.models import EarlyStopping, ModelSpec, Step, Tune
from tenfold.spec.request import JobRequest

CHURNED, SPEND = {"/dataset/target": "churned"}, {"/dataset/target": "spend"}
BAYES = {"/models/0/estimator": "GaussianNB"}
ODD = 'Net\nsales, "€"'


@pytest.fixture(scope="module")
def path(embedded):
    rows = np.arange(60)
    table = churn_table(rows=60).assign(shop=rows % 30, day=rows * 7 % 60, stars=rows % 4)
    return f"/new/{embedded.upload(table)}"


@pytest.fixture(scope="module")
def catalog(embedded):
    return embedded.http.get("/v1/catalog").json()


def names(listed):
    return {each["name"] for each in listed}


def test_every_method_is_offered_with_every_option(embedded, path, catalog):
    offered = drawn(embedded, path, {}).options["/cv/method"]
    assert {each or "auto" for each in offered} == names(catalog["methods"])
    for method in catalog["methods"]:
        entries = {"/cv/method": method["name"], "/cv/final_test_size": "0.2"}
        copies = drawn(embedded, path, entries | {"/cv/keep_copies_together": "true"})
        dated = drawn(embedded, path, entries | {"/dataset/time": "day"})
        assert {f"/cv/{each}" for each in method["options"]} <= copies.names | dated.names


def test_every_model_metric_and_analysis_is_offered(embedded, path, catalog):
    entries = {f"/analyses/{name}": "on" for name in catalog["analyses"]}
    entries |= {"/models/0/preprocess": "list"}
    defined = [each for each in catalog["metrics"] if each["parameters"]]
    entries |= {f"/metrics/{at}/metric": each["name"] for at, each in enumerate(defined)}
    form = drawn(embedded, path, entries)
    assert set(form.options["/models/0/estimator"]) == {"", *names(catalog["estimators"])}
    assert set(form.options["/metrics/0/metric"]) == {"", *names(catalog["metrics"])}
    steps = form.options["/models/0/preprocess/list/0/transformer"]
    assert set(steps) == {"", *names(catalog["transformers"])}
    assert "SMOTE" in form.options["/models/0/resample/0/transformer"]
    for at, metric in enumerate(defined):
        assert {f"/metrics/{at}/{each}" for each in metric["parameters"]} <= form.names
    for name in catalog["analyses"]:
        options = ANALYSES[name].model_fields
        assert {f"/analyses/{name}/{each}" for each in options} <= form.names


def test_every_field_of_a_request_is_offered(embedded, path):
    """So no message can recommend an option that the form lacks."""
    entries = CHURNED | {"/dataset/time": "day", "/dataset/weight": "shop"}
    entries |= {"/models/0/estimator": "HistGradientBoostingClassifier", "/models/0/tune": "on"}
    entries |= {"/models/0/early_stopping": "on", "/models/0/resample/0/transformer": "SMOTE"}
    offered = [f"{name}/" for name in drawn(embedded, path, entries).names]
    parts = {
        "": JobRequest,
        "/dataset": DatasetRef,
        "/models/0": ModelSpec,
        "/models/0/tune": Tune,
        "/models/0/early_stopping": EarlyStopping,
        "/models/0/resample/0": Step,
    }
    wanted = {f"{path}/{key}" for path, spec in parts.items() for key in spec.model_fields}
    absent = {name for name in wanted if not any(o.startswith(f"{name}/") for o in offered)}
    # An upload has no other source, this service has no pools, and the rest are the client's.
    source = {
        f"/dataset/{key}" for key in ["id", "uri", "connection", "table", "query", "sha256", "read"]
    }
    assert absent == {*source, "/pool", "/models/0/external", "/dataset/given_as"}
    assert set(ReadOptions.model_fields) <= Form(embedded.http.get("/new").text).names


def test_only_what_applies_is_shown(embedded, path):
    classes = drawn(embedded, path, CHURNED | {"/cv/method": "holdout"})
    assert set(classes.options["/dataset/positive_label"]) == {"", "yes", "no"}
    assert "/cv/test_size" in classes.names
    assert not {"/cv/n_splits", "/cv/p", "/dataset/series"} & classes.names
    assert {"f1", "mae", "top_k_accuracy"} & set(classes.options["/metrics/0/metric"]) == {"f1"}
    amounts = drawn(embedded, path, SPEND)
    assert not {"/dataset/positive_label", "/cv/gap"} & amounts.names
    assert {"Ridge", "GaussianNB"} & set(amounts.options["/models/0/estimator"]) == {"Ridge"}


def test_it_makes_the_request_that_it_shows_and_only_once(embedded, path):
    entries = CHURNED | {
        "token": uuid4().hex,
        "/dataset/positive_label": "no",
        "/dataset/exclude": "day",
        "/dataset/group": "shop",
        "/cv/method": "leave_p_out",
        "/cv/p": "2",
        "/cv/max_splits": "3",
        "/cv/final_test_size": "20%",
        "/models/4/estimator": "LogisticRegression",
        "/models/4/params/0/key": "class_weight",
        "/models/4/params/0/value": "balanced",
        "/models/4/grid/0/0/key": "C",
        "/models/4/grid/0/0/value": ".1, 1",
        "/metrics/0/metric": "accuracy",
        "/metrics/1/metric": "fbeta",
        "/metrics/1/beta": "2",
        "/analyses/final_model": "on",
        "/labels/0/key": "team",
        "/labels/0/value": "1, a:b",
    }
    job = run(embedded, path, entries)
    assert run(embedded, path, entries)["id"] == job["id"]
    request = job["request"]
    options = {"p": 2, "max_splits": 3, "final_test_size": 0.2, "seed": 0}
    assert request["cv"] == {"method": "leave_p_out", **options}
    roles = {"positive_label": "no", "exclude": ["day"], "group": "shop"}
    assert roles.items() <= request["dataset"].items()
    [model] = request["models"]
    assert (model["params"], model["grid"]) == ({"class_weight": "balanced"}, {"C": [0.1, 1]})
    assert request["metrics"] == ["accuracy", {"metric": "fbeta", "name": "fbeta", "beta": 2}]
    assert (list(request["analyses"]), request["labels"]) == (["final_model"], {"team": "1, a:b"})


def parameter(name, value, at=0):
    return {f"/models/0/params/{at}/key": name, f"/models/0/params/{at}/value": value}


@pytest.mark.parametrize(
    ("entries", "beside", "words"),
    [
        ({"/dataset/target": ""}, "/dataset/target", "Choose the column to predict."),
        ({"/dataset/target": "stars"}, "/task", "classes or quantities"),
        (SPEND | BAYES, "/models/0/estimator", "is for classes"),
        ({"/cv/n_splits": "many"}, "/cv/n_splits", "Give a whole number from 2."),
        ({"/cv/n_splits": "500"}, "/cv/n_splits", "60"),
        ({"/cv/test_folds": "5"}, "/cv/test_folds", "nothing to train on"),
        ({"/cv/method": "leave_p_out"}, "/cv/p", "Give a whole number from 1."),
        ({"/cv/method": "holdout", "/cv/test_size": "1.5"}, "/cv/test_size", "below 1"),
        ({"/cv/gap": "3"}, "/cv/gap", "no effect without “Time”"),
        ({"/dataset/group": "churned"}, "/dataset/group", "is the target"),
        (BAYES | parameter("depth", "3", at=7), "/models/0/params/7/key", "no parameter"),
        (BAYES | parameter("var_smoothing", "0,5"), "/models/0/params/0/value", "'0,5'"),
        (BAYES | parameter("priors", "[0.5,"), "/models/0/params/0/value", "not complete"),
        (BAYES | parameter("priors", ""), "/models/0/params/0/value", "Fill this in"),
        ({"/metrics/3/metric": "fbeta"}, "/metrics/3/beta", "Give a number"),
        ({"/labels/0/key": "a:b", "/labels/0/value": "c"}, "/labels/0/key", "no colon"),
        ({"/gate": '[{"metric": "f1", "mim": 1}]'}, "/gate", "mim"),
        ({"/timeout_seconds": "1e999"}, "/timeout_seconds", "too large"),
    ],
)
def test_a_refusal_is_in_words_beside_its_field(embedded, path, entries, beside, words):
    response = post(embedded, path, CHURNED | entries)
    form = Form(response.text)
    assert (response.status_code, list(form.errors)) == (422, [beside])
    assert words in form.errors[beside]
    assert form.filled == {name: text for name, text in (CHURNED | entries).items() if text}


def test_an_option_of_another_method_is_neither_run_nor_dropped_in_silence(embedded, path):
    entries = CHURNED | {"/cv/method": "holdout", "/cv/n_splits": "3"}
    form = Form(post(embedded, path, entries).text)
    assert "“Number of splits”" in form.errors["refusal"]
    assert run(embedded, path, form.entries)["request"]["cv"]["method"] == "holdout"


def test_the_picture_is_of_the_jobs_own_folds(embedded, path):
    entries = CHURNED | BAYES | {"/cv/n_splits": "3", "/cv/seed": "4"}
    page = post(embedded, path, entries | {"redraw": "1"}).text
    splits = embedded.table(run(embedded, path, entries), "splits").query("role == 'test'")
    cells = [
        f"M{row} {4 * fold}h1v3h-1z"
        for fold, row in sorted(zip(splits.fold, splits.row, strict=True))
    ]
    assert f'class="role-2" d="{"".join(cells)}"' in page


def test_any_column_of_a_wide_table_can_be_the_target_or_left_out(embedded):
    values = np.random.default_rng(0).normal(size=(20, 602))
    table = pd.DataFrame(values, columns=[*(f"x{n}" for n in range(600)), ODD, f"{ODD}2"])
    path = f"/new/{embedded.upload(table)}"
    found = post(embedded, path, {"find": "net SALES", "redraw": "1"}).text
    ticked = Form(found.replace('aria-label="Leave out', 'checked aria-label="')).entries
    target, other = (text for name, text in ticked if name == "/dataset/exclude")
    entries = {"/dataset/target": target, "/dataset/exclude": other}
    entries |= {"/models/0/estimator": "DummyRegressor", "/cv/method": "holdout"}
    refused = Form(post(embedded, path, entries | {"/cv/test_size": "0"}).text)
    assert entries.items() <= refused.filled.items()
    dataset = run(embedded, path, entries)["request"]["dataset"]
    assert (dataset["target"], dataset["exclude"]) == (ODD, [f"{ODD}2"])


def test_run_again_sends_the_same_request(embedded):
    table = churn_table(rows=60).assign(**{ODD: np.arange(60) % 7})
    tuned = {"grid": {"C": {"loguniform": [0.1, 10]}}, "max_candidates": 2, "cv": {"n_splits": 2}}
    steps = [{"transformer": "StandardScaler", "columns": [ODD], "params": {"with_std": False}}]
    job = embedded.evaluate(
        table,
        "churned",
        roles={"features": ["spend", ODD], "positive_label": "no"},
        models=[
            {"estimator": "LogisticRegression", "name": ' "a"\n', "tune": tuned, "threshold": 0.4},
            {"estimator": "GaussianNB", "preprocess": steps, "params": {"priors": None}},
            {"estimator": "DummyClassifier", "grid": [{}, {"strategy": ["uniform"]}]},
        ],
        cv={"method": "holdout", "test_size": 20, "seed": 3},
        metrics=[{"metric": "cost", "fp": 1, "fn": 5, "name": "loss"}, "f1"],
        analyses={"learning_curve": {"train_sizes": [0.9, 1.0]}},
        gate=[{"metric": "f1", "min": 0.1}],
        labels={"empty": "", "n": "1"},
        missing_indicators=False,
        timeout_seconds=100,
    )
    again = f"/jobs/{job['id']}/again"
    assert run_as_filled(embedded, again)["request"] == job["request"]
    filled = Form(embedded.http.get(again).text).filled
    assert [name for name in filled if name.endswith(".json")] == ["/models/2/grid.json"]
    # It would stay on as the name of whichever model took this one's place.
    assert "/models/1/name" not in filled


def test_a_ticked_column_is_left_out_however_a_list_of_features_spells_it(embedded, path):
    entries = CHURNED | BAYES | {"/dataset/exclude": "spend"}
    job = run(embedded, path, entries | {"/dataset/features": "SPEND\nstars"})
    assert job["request"]["dataset"]["features"] == ["stars"]
    for name, typed in (("/dataset/features", "Spend"), ("/models/0/features", "spend\nstars")):
        assert "Untick" in Form(post(embedded, path, entries | {name: typed}).text).errors[name]


def test_the_form_says_where_the_job_may_choose_a_group_or_a_time(embedded, path):
    for entries, may in (({}, True), ({"/cv/method": "kfold"}, False)):
        html = post(embedded, path, CHURNED | entries | {"redraw": "1"}).text
        assert ("Chosen if needed" in html, "unless a group or a time" in html) == (may, may)


def test_a_dataset_that_is_no_object_is_refused(embedded, path):
    assert post(embedded, path, {"/dataset.json": "3"}).status_code == 422
