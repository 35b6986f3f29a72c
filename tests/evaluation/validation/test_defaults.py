"""Jobs that leave the models, the preprocessing or the positive label to the service."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness.tables import rdataset, table_of
from tenfold.evaluation.validation.roles import load_data
from tenfold.spec.request import JobRequest
from tests.evaluation.support import nested

TREE = nested("DecisionTreeClassifier")
PLAIN_FOLDS = {"method": "kfold", "shuffle": False}


def values(job, metric):
    return [result["scores"][metric]["value"] for result in job["results"]]


def treatments(job):
    return {each["column"]: each["treatment"] for each in job["preprocessing"]}


def id_message(job):
    (message,) = (each["message"] for each in job["findings"] if each["code"] == "id_column")
    return message


def upload(service, body, name="table.csv", **read):
    response = service.http.post("/v1/datasets", params={"filename": name, **read}, content=body)
    assert response.status_code == 201, response.text
    return {"id": response.json()["id"], "target": "y"}


def noise(rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 2)), columns=["a", "b"])


def sorted_by_class(rows=120):
    return noise(rows).assign(y=np.repeat(["p", "q"], rows // 2))


def test_an_id_is_left_out_as_if_it_were_excluded(embedded):
    frame = sorted_by_class().assign(Id=np.arange(1, 121))
    job = embedded.evaluate(frame)
    assert max(values(job, "roc_auc")) < 0.65
    assert values(job, "roc_auc") == values(embedded.evaluate(frame.drop(columns="Id")), "roc_auc")
    assert treatments(job)["Id"] == "dropped: an id or a row number"
    assert "left it out" in id_message(job)


@pytest.mark.parametrize(
    "rows",
    [
        lambda frame: frame,
        lambda frame: frame.sample(frac=0.15, random_state=0),
        lambda frame: frame[frame.a > 0.5],
    ],
    ids=["all", "sampled", "filtered"],
)
@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.csv", lambda frame: frame.to_csv()),
        ("t.csv", lambda frame: frame.reset_index().to_csv()),
        ("t.parquet", lambda frame: frame.to_parquet()),
        (
            "t.parquet",
            lambda frame: frame.rename_axis("__null_dask_index__").to_parquet(index=True),
        ),
    ],
    ids=["csv", "reset", "parquet", "dask"],
)
def test_a_saved_index_is_left_out(embedded, rows, name, save):
    dataset = upload(embedded, save(rows(sorted_by_class(1000))), name)
    job = embedded.run({"dataset": dataset, "models": [TREE]})
    assert {name for name, done in treatments(job).items() if "dropped" not in done} == {"a", "b"}
    assert values(job, "roc_auc")[0] < 0.65


def test_an_id_stays_out_of_inner_folds_and_the_final_test(embedded):
    tuned = TREE | {"tune": {"grid": {"max_depth": [1, 2, 5]}}}
    options = {"models": [tuned], "cv": {"method": "kfold", "final_test_size": 0.3}}
    # Any part of these rows would have too few consecutive numbers to be judged alike.
    frame = sorted_by_class(20).assign(ticket=np.arange(500, 520))
    tuned["tune"]["cv"] = {"method": "kfold", "n_splits": 2}
    jobs = [
        embedded.evaluate(each, metrics=["accuracy"], **options)
        for each in (frame, frame.drop(columns="ticket"))
    ]
    assert values(jobs[0], "accuracy") == values(jobs[1], "accuracy")
    assert jobs[0]["final_test"] == jobs[1]["final_test"]


def test_an_id_is_kept_on_request_or_when_nothing_else_is_left(embedded):
    frame = sorted_by_class().assign(Id=np.arange(120))
    request = embedded.request(frame, models=[TREE])
    embedded.run(request)  # Its predictions must not be reused.
    listed = request | {"dataset": request["dataset"] | {"features": ["a", "b", "Id"]}}
    for job in (embedded.run(listed), embedded.evaluate(frame[["Id", "y"]], models=[TREE])):
        assert values(job, "roc_auc")[0] > 0.95
        assert treatments(job)["Id"] == "standardised"
        assert "It was kept" in id_message(job)
    job = embedded.run(request | {"models": [TREE, TREE | {"name": "raw", "preprocess": "none"}]})
    assert "kept for raw." in id_message(job)


def informative_gaps():
    frame, is_missing = noise(300), np.arange(300) % 3 == 0
    reading = noise(300, seed=1)
    return frame.assign(
        reading=reading.a.mask(is_missing), y=frame.a + 3 * is_missing + 0.1 * reading.b
    )


@pytest.mark.parametrize("indicators", [None, False])
def test_missing_indicators_are_scikit_learns(embedded, indicators):
    frame, options = informative_gaps(), {"cv": PLAIN_FOLDS, "missing_indicators": indicators}
    job = embedded.evaluate(frame, models=[nested("Ridge")], **options)
    imputer = SimpleImputer(strategy="median", add_indicator=indicators is None)
    pipeline = make_pipeline(imputer, StandardScaler(), Ridge())
    expected = cross_val_score(pipeline, frame.drop(columns="y"), frame.y, cv=KFold(5)).mean()
    assert values(job, "r2") == pytest.approx([expected], rel=1e-8)
    assert (expected > 0.99) == ("indicator" in treatments(job)["reading"]) == (indicators is None)
    assert job["results"][0]["engine"] == "linear"


def test_a_constraint_for_each_column_leaves_the_indicators_free(embedded):
    models = [
        nested("HistGradientBoostingRegressor", max_iter=40, monotonic_cst=[1, 0, 0]),
        nested("LGBMRegressor", n_estimators=40, monotone_constraints=[1, 0, 0]),
    ]
    assert min(values(embedded.evaluate(informative_gaps(), models=models), "r2")) > 0.9


@pytest.mark.parametrize(("yes", "no"), [("Yes", "No"), ("y", "n"), ("YES", "no"), ("T", "F")])
def test_yes_is_positive_though_it_is_commoner(embedded, yes, no):
    job = embedded.evaluate(noise(100).assign(y=[yes, yes, yes, no] * 25), models=[TREE])
    assert job["request"]["dataset"]["positive_label"] == yes


def test_parameters_act_on_the_positive_label(embedded):
    frame = rdataset("modeldata", "credit_data")
    cutoff = nested("FixedThresholdClassifier", estimator="LogisticRegression")
    models = [
        nested("LGBMClassifier", n_estimators=30, scale_pos_weight=5),
        nested("XGBClassifier", n_estimators=10) | {"grid": {"scale_pos_weight": [5]}},
        cutoff | {"tune": {"grid": {"threshold": [0.2, 0.8]}, "cv": {"n_splits": 2}}},
    ]
    options = {"models": models, "metrics": ["recall"], "cv": {"method": "kfold", "n_splits": 3}}
    words = embedded.evaluate(frame, "Status", roles={"positive_label": "bad"}, **options)
    numbers = embedded.evaluate(frame.assign(Status=frame.Status == "bad"), "Status", **options)
    assert values(words, "recall") == values(numbers, "recall")
    assert min(values(words, "recall")) > 0.7


def weighted_diamonds():
    frame = rdataset("ggplot2", "diamonds").sample(300, random_state=0)[["carat", "cut", "price"]]
    return frame, np.random.default_rng(0).integers(1, 9, size=300)


@pytest.mark.parametrize(("target", "metric"), [("price", "rmse"), ("dear", "log_loss")])
def test_the_default_models_ignore_the_scale_of_the_weights(embedded, target, metric):
    frame, weights = weighted_diamonds()
    if target == "dear":
        frame["dear"] = frame.pop("price") > 2500
    options = {"roles": {"weight": "w"}, "metrics": [metric], "cv": {"n_splits": 2}}
    small, large = (
        values(embedded.evaluate(frame.assign(w=weights * scale), target, **options), metric)
        for scale in (1 / weights.sum(), 1e4)
    )
    assert small == pytest.approx(large, rel=1e-9)


@pytest.mark.parametrize("normalize", [None, True])
def test_a_named_model_gets_the_weights_as_they_are_unless_asked(embedded, normalize):
    frame, weights = weighted_diamonds()
    frame = frame[["carat", "price"]].assign(w=weights / weights.sum())
    models = [nested("Ridge") | {"preprocess": "none"}]
    options = {"roles": {"weight": "w"}, "cv": PLAIN_FOLDS, "normalize_weights": normalize}
    job = embedded.evaluate(frame, "price", models=models, **options)
    train = frame[60:]
    fitted_with = train.w / frame.w.mean() if normalize else train.w
    expected = Ridge().fit(train[["carat"]], train.price, fitted_with).predict(frame[["carat"]])
    got = embedded.table(job, "predictions").query("fold == 0").predicted
    np.testing.assert_allclose(got, expected[:60], rtol=1e-5)


def test_a_target_with_na_is_refused_and_both_ways_out_work(embedded):
    body = noise(100).assign(y=(["red", "green", "blue"] * 3 + ["NA"]) * 10).to_csv(index=False)
    problem = embedded.refusal({"dataset": upload(embedded, body)})
    assert problem["code"] == "ambiguous_target"
    for option, value, classes in (("missing", "NA", 3), ("types", "y:category", 4)):
        assert f"read.{option}" in problem["detail"]
        job = embedded.run({"dataset": upload(embedded, body, **{option: value}), "models": [TREE]})
        assert len(job["classes"]) == classes


def test_a_stored_job_that_scored_na_as_a_class_still_opens():
    request = JobRequest.model_validate({"dataset": {"id": "stored", "target": "y"}})
    table = table_of(noise(4).assign(y=["NA", "red"] * 2))
    assert load_data(request, table).classes == ("NA", "red")


def test_the_boosted_default_learns_from_a_small_table(embedded):
    job = embedded.evaluate(rdataset("datasets", "mtcars"), "mpg", metrics=["rmse"])
    boosted = job["results"][1]
    assert boosted["params"] == {"min_samples_leaf": 3}
    assert boosted["scores"]["rmse"]["value"] < 3.5  # A constant gives 6.


def test_a_large_table_with_a_class_of_two(embedded):
    frame = noise(13_000).round(1)
    frame["y"] = np.r_[["rare"] * 2, np.where(frame.a + noise(13_000, 1).a > 0, "up", "down")[2:]]
    job = embedded.evaluate(frame, metrics=["accuracy"])
    assert min(values(job, "accuracy")) > 0.7  # The noise allows 0.75.


def test_a_first_window_of_one_class(embedded):
    frame = noise(120).assign(t=pd.date_range("2024", periods=120))
    frame["y"] = ((frame.a > 0) & (frame.index >= 25)).astype(int)
    job = embedded.evaluate(frame, roles={"time": "t"}, cv={"method": "time_series"})
    assert min(values(job, "roc_auc")) > 0.7
    assert all("one class" in " ".join(result["warnings"]) for result in job["results"])
