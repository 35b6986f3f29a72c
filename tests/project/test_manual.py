"""The tutorial, the five methods and the recipes run as they stand, and print what they show.

To bring their output and pictures up to date, run these tests with `REWRITE_MANUAL=1`.
"""

import json
import os
import sys
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
import psycopg
import pytest

from harness.manuals import ROOT, blocks
from harness.split_pictures import picture
from harness.transcripts import agree, excerpt, follow
from tenfold_client import Client

RECIPES = "docs/recipes"
TESTED_APART = {"grafana", "mlflow", "nightly", "saved-model"}
PAGES = [
    "docs/tutorial.md",
    "docs/five-methods.md",
    *(
        f"{RECIPES}/{page.name}"
        for page in sorted((ROOT / RECIPES).glob("*.md"))
        if page.stem not in TESTED_APART
    ),
]
PICTURED = {
    "holdout": {"test_size": 3},
    "kfold": {"n_splits": 4},
    "stratified_kfold": {"n_splits": 4},
    "leave_one_out": {},
    "leave_p_out": {"p": 2},
}


@pytest.fixture
def use(tmp_path, monkeypatch):
    """Points the command and the client at a service, from an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("TENFOLD_API_KEY", raising=False)
    return lambda service: monkeypatch.setenv("TENFOLD_URL", service.url)


@pytest.mark.parametrize("page", PAGES)
def test_a_page_prints_what_it_shows(page, use, embedded):
    use(embedded)
    assert blocks(page, "text")
    follow(page)


def test_the_saved_model_has_the_cheapest_threshold(use, embedded):
    use(embedded)
    model, table = follow(f"{RECIPES}/saved-model.md")["model"], pd.read_csv("credit.csv")
    # With calibrated probabilities, the best threshold is fp / (fp + fn).
    assert model.threshold == pytest.approx(1 / 6, abs=0.06)
    risk = model.predict_proba(table)[:, list(model.classes_).index("bad")]
    assert (model.predict(table) == np.where(risk >= model.threshold, "bad", "good")).all()
    report = Path("credit.html").read_text()
    assert "By Home" in report
    assert f"{model.threshold:.4f}" in report


def test_grafanas_query_finds_the_nightly_run(use, deployed):
    use(deployed)
    schedule = follow(f"{RECIPES}/nightly.md")["ID"]
    with Client() as client:
        [run] = client.schedules.runs(schedule)
        client.schedules.delete(schedule)
        [score] = client.job(run["job_id"]).results().itertuples()

    grant, query = blocks(f"{RECIPES}/grafana.md", "sql")
    last_day = "finished_at BETWEEN now() - interval '1 day' AND now()"
    with psycopg.connect(deployed.settings["database_url"]) as connection:
        connection.execute(f"{grant} SET ROLE grafana_reader")
        [row] = connection.execute(query.replace("$__timeFilter(finished_at)", last_day))
        connection.rollback()
    assert row[1:] == (score.model, score.value, score.low, score.high)


def test_what_mlflow_is_given(use, embedded, monkeypatch):
    """MLflow is no dependency, so a stand-in records the calls."""
    use(embedded)
    monkeypatch.setitem(sys.modules, "mlflow", mlflow := MagicMock())
    job = follow(f"{RECIPES}/mlflow.md")["job"]
    logged = dict(call.args for call in mlflow.log_metric.call_args_list)
    assert 0.9 < logged["accuracy_low"] < logged["accuracy"] <= job.score("accuracy")
    assert json.dumps(mlflow.log_dict.call_args.args[0])
    assert "GaussianNB" in Path(*mlflow.log_artifact.call_args.args).read_text()


@pytest.mark.parametrize("method", PICTURED)
def test_a_picture_shows_the_services_splits(method, embedded):
    table = pd.DataFrame({"x": np.sqrt(np.arange(12)), "y": ["circle"] * 8 + ["square"] * 4})
    cv = {"method": method, **PICTURED[method]}
    job = embedded.evaluate(table, models=["DummyClassifier"], metrics=["accuracy"], cv=cv)
    drawn = picture(embedded.table(job, "splits"), table["y"] == "square")
    file = ROOT / f"docs/pictures/{method}.svg"
    if os.environ.get("REWRITE_MANUAL"):
        file.write_text(drawn)
    assert file.read_text() == drawn


@pytest.mark.parametrize(
    ("printed", "agrees"),
    [
        ("Ridge   0.9756 on 5 folds in 12.5 s", True),
        ("Ridge 0.9764 on 5 folds in 0.1 s", False),
        ("Ridge -0.9754 on 5 folds in 0.1 s", False),
        ("Ridge 0.9754 on 6 folds in 0.1 s", False),
        ("Lasso 0.9754 on 5 folds in 0.1 s", False),
        ("", False),
    ],
)
def test_only_times_and_last_digits_may_differ(printed, agrees):
    shown = ["...", "Ridge 0.9754 on 5 folds in 0.1 s", "..."]
    assert agree(excerpt(["heading", printed, "end"], shown), shown) == agrees
