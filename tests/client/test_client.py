import pickle
import subprocess
import sys
import tomllib
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import tenfold
import tenfold_client as tc
from harness.jobs import ENDLESS, QUICK, noisy_table
from tenfold.spec import dataset, gate, history, job, problem, request, schedule, scores
from tenfold_client import documents
from tenfold_client.request import options, sources
from tenfold_client.results import tables

TABLE = noisy_table()
X, Y = TABLE.drop(columns="y"), TABLE["y"]
FOLDS = KFold(5, shuffle=True, random_state=0)
LINE = {"models": "LinearRegression", "cv": "kfold", "metrics": "r2"}
R2 = cross_val_score(LinearRegression(), X, Y, cv=FOLDS)


def test_each_kind_of_data_gives_the_same_score(client, embedded, tmp_path):
    TABLE.to_csv(tmp_path / "local.csv", index=False, sep=";", decimal=",")
    TABLE.to_parquet(shared := embedded.files / "client.parquet")
    upload = client.upload(TABLE)
    read = {"read": {"decimal": ",", "types": {"x0": "number"}, "missing": ["-", "gone"]}}
    for data, more in [
        (TABLE.set_axis(range(200, 0, -1)), {}),
        (tmp_path / "local.csv", read),
        (str(tmp_path / "local.csv"), {}),
        (shared.as_uri(), {}),
        (upload, {}),
        ({"id": upload["id"]}, {"sha256": upload["sha256"]}),
    ]:
        assert client.evaluate(data, "y", **LINE, **more).score() == pytest.approx(R2.mean())
    assert upload in client.datasets()
    client.delete_dataset(upload["id"])
    with pytest.raises(tc.NotFound):
        client.evaluate(upload, "y")


def test_results_come_as_frames(client):
    models = ["DummyRegressor", LinearRegression()]
    job = client.evaluate(
        TABLE, "y", models=models, cv="kfold", metrics=["r2", "mae"], train_scores=True
    )
    best = job.results().iloc[0]
    assert (best["model"], best["rank"], best["metric"]) == ("LinearRegression", 1, "r2")
    assert best["low"] < best["value"] == job.score() < best["high"]
    assert job.score("mae", "DummyRegressor") > job.score("mae")
    assert job.comparisons()["p_value"].max() < 0.01

    folds = job.folds("LinearRegression")
    assert folds["r2"].to_numpy() == pytest.approx(R2)
    assert (folds["train_r2"] > 0.9).all()
    predicted = job.predictions("LinearRegression").sort_values("row")["predicted"]
    assert predicted.to_numpy() == pytest.approx(
        cross_val_predict(LinearRegression(), X, Y, cv=FOLDS)
    )
    assert job.splits(fold=0).query("role == 'test'")["row"].tolist() == list(
        next(FOLDS.split(X))[1]
    )
    assert job.diagnostics()["residuals"]


def test_lists_run_past_a_page(client, monkeypatch):
    monkeypatch.setattr("tenfold_client.transport.PAGE_ITEMS", 2)
    labels, upload = {"case": uuid4().hex}, client.upload(TABLE)
    jobs = [client.evaluate(upload, "y", **LINE, labels=labels) for _ in range(4)]
    assert [each.id for each in client.jobs("succeeded", labels, 3)] == [j.id for j in jobs[:0:-1]]
    assert jobs[0].folds()["fold"].tolist() == [0, 1, 2, 3, 4]

    found = client.scores(labels, metric="r2", since=datetime.now(UTC) - timedelta(hours=1))
    assert found["value"].tolist() == pytest.approx([R2.mean()] * 4)
    assert found["finished_at"].is_monotonic_decreasing
    assert list(client.scores(labels, metric="mae").columns) == list(found.columns)


def test_a_pipeline_is_sent_as_it_is_and_never_sees_the_target(client):
    squares = make_column_transformer((PolynomialFeatures(), make_column_selector("[xy]")))
    pipeline = make_pipeline(squares, Ridge(alpha=30))
    model = {"estimator": pipeline, "name": "squares"}
    job = client.evaluate(TABLE, "y", **LINE | {"models": model}, exclude="x1")
    expected = cross_val_score(pipeline, X.drop(columns="x1"), Y, cv=FOLDS).mean()
    assert job.score(model="squares") == pytest.approx(expected, abs=1e-9)


def test_odd_dtypes_keep_their_meaning(client):
    frame = pd.DataFrame(
        {
            7: pd.array([1, None, 3], "UInt8"),
            ("a", "b"): np.float16([0.5, np.nan, 2]),
            "flag": pd.array([True, None, False], "boolean"),
            "money": [Decimal("1.50"), None, Decimal(2)],
            "sparse": pd.arrays.SparseArray([0.0, np.nan, 1.5]),
            "mixed": [1, "?", 2.5],
            "grade": pd.Categorical([1, None, 3]),
            "band": pd.cut([1, np.nan, 9], 2),
            "month": pd.PeriodIndex(["2024-01", None, "2024-03"], freq="M"),
            "day": [date(2024, 1, 1), None, date(2024, 2, 1)],
            "zoned": pd.to_datetime(["2024-01-01", None, "2024-02-01"]).tz_localize("Asia/Tokyo"),
        }
    ).assign(y=[1, 2, 3])
    found = {
        each["name"]: (each["type"], each["missing"]) for each in client.upload(frame)["columns"]
    }
    assert found == {
        **dict.fromkeys(["7", "a.b", "money", "sparse", "mixed"], ("number", 1)),
        **dict.fromkeys(["grade", "band"], ("category", 1)),
        **dict.fromkeys(["month", "day", "zoned"], ("datetime", 1)),
        "flag": ("boolean", 1),
        "y": ("number", 0),
    }


@pytest.mark.parametrize(
    ("data", "options", "code", "words"),
    [
        (TABLE, {"metric": "r2"}, "unknown_option", "Try metrics"),
        (TABLE, {"cv": FOLDS}, "cannot_send", "KFold"),
        (TABLE, {"models": Ridge}, "cannot_send", "instance"),
        (TABLE, {"gate": [{"metric": "r2", "min": np.nan}]}, "cannot_send", "JSON"),
        (TABLE[["x0", "x0", "y"]], {}, "cannot_send", "'x0'"),
        (TABLE.assign(z=1j), {}, "cannot_send", "'z'"),
        (TABLE.to_numpy(), {}, "cannot_send", "ndarray"),
        ({"id": [1, 2], "y": [3, 4]}, {}, "cannot_send", "DataFrame"),
        ("absent.csv", {}, "not_a_file", "absent.csv"),
        (TABLE, {"cv": np.int64(999)}, "too_many_folds", "200"),
    ],
)
def test_wrong_requests(client, data, options, code, words):
    with pytest.raises(tc.InvalidRequest, match=words) as caught:
        client.evaluate(data, "y", **options)
    assert caught.value.code == code


def test_errors_carry_pointers_and_cross_processes(client):
    with pytest.raises(tc.InvalidRequest) as caught:
        client.evaluate(TABLE, "z")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.code, copy.errors[0]["pointer"]) == ("unknown_column", "/dataset/target")
    with pytest.raises(tc.NotFound, match="x#y"):
        client.job("x#y")


def test_how_a_job_can_end(client):
    too_many = {"estimator": "KNeighborsRegressor", "params": {"n_neighbors": 999}}
    with pytest.raises(tc.JobFailed, match="n_neighbors") as failed:
        client.evaluate(TABLE, "y", models=[too_many, QUICK], metrics="r2")
    assert failed.value.job.results()["value"].isna().tolist() == [False, True]
    assert pickle.loads(pickle.dumps(failed.value)).job.score() == failed.value.job.score()
    with pytest.raises(tc.Conflict):
        failed.value.job.cancel()

    gated = client.evaluate(TABLE, "y", **LINE, gate=[{"metric": "r2", "min": 1}], check=False)
    with pytest.raises(tc.GateNotPassed, match="r2"):
        gated.check()

    endless = client.submit(TABLE, "y", models=ENDLESS)
    with pytest.raises(tc.WaitTimeout):
        endless.wait(0.05)
    with pytest.raises(tc.JobCancelled):
        endless.cancel().wait()


def test_ctrl_c_cancels_what_evaluate_started(client):
    def interrupt(job):
        seen.append(job["id"])
        raise KeyboardInterrupt

    seen = []
    with pytest.raises(KeyboardInterrupt):
        client.evaluate(TABLE, "y", models=ENDLESS, progress=interrupt)
    assert client.job(seen[0]).status == "cancelled"


def test_a_key_finds_its_job_again(client):
    key = f"nächtlich-{uuid4()}"
    first, again = (client.evaluate(TABLE, "y", **LINE, idempotency_key=key) for _ in range(2))
    assert first.id == again.id
    uploads = list(client.datasets(3))
    for data, changes in [
        (TABLE[1:], {}),
        (TABLE, {"cv": 3}),
        (TABLE, {"read": {"missing": ["0"]}}),
    ]:
        with pytest.raises(tc.InvalidRequest, match="another request"):
            client.submit(data, "y", **LINE | changes, idempotency_key=key)
    assert list(client.datasets(3)) == uploads


def test_a_model_that_runs_here_gets_the_same_scores(client):
    models = ["LinearRegression", {"name": "mine", "external": True}]
    job = client.submit(TABLE, "y", **LINE | {"models": models})
    tested = job.splits().query("role == 'test'")
    held_out = tested.assign(
        predicted=cross_val_predict(LinearRegression(), X, Y, cv=FOLDS)[tested["row"]]
    )
    with pytest.raises(tc.InvalidRequest, match="no record"):
        job.post_predictions(held_out[1:])
    assert job.post_predictions(held_out).wait().score(model="mine") == pytest.approx(R2.mean())


def test_schedules(client, embedded):
    TABLE.to_parquet(source := embedded.files / "nightly.parquet")
    schedules = client.schedules
    with pytest.raises(tc.CannotSend, match="URI"):
        schedules.create("@daily", source, "y")
    made = schedules.create("0 6 * * *", source.as_uri(), "y", timezone="Asia/Tokyo", **LINE)
    assert "T21:00" in made["next_run_at"]
    paused = schedules.change(made["id"], paused=True)
    assert paused["next_run_at"] is None
    assert paused == schedules.get(made["id"])
    job = schedules.run_now(made["id"]).wait()
    assert job.score() == pytest.approx(R2.mean())
    assert [run["job_id"] for run in schedules.runs(made["id"])] == [job.id]
    schedules.delete(made["id"])
    assert made["id"] not in [each["id"] for each in schedules]


def test_its_types_name_the_services_fields():
    modules = (dataset, gate, job, problem, schedule, scores)
    reports = {name: each for module in modules for name, each in vars(module).items()}
    reports["JobDocument"] = job.Job
    for name, shape in vars(documents).items():
        if hasattr(shape, "__total__"):
            assert shape.__annotations__.keys() <= reports[name].model_fields.keys(), name
    fields = {*request.JobRequest.model_fields, *dataset.DatasetRef.model_fields}
    positional = {"dataset", "target", *sources.SOURCE_FIELDS}
    assert set(options.JobOptions.__annotations__) == fields - positional
    assert set(tables.SCORE_COLUMNS) == set(history.ScoreItem.model_fields)


def test_it_is_light_and_has_the_services_version():
    code = "import sys, tenfold_client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "tenfold_client" in loaded
    assert not {"sklearn", "celery", "tenfold", "pandas", "numpy"} & set(loaded)
    project = tomllib.loads((Path(__file__).parents[2] / "client/pyproject.toml").read_text())
    assert project["project"]["version"] == tenfold.__version__
