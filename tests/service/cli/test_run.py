"""What `tenfold run` sends, prints and exits with."""

import json
import re

import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score

from harness.jobs import ENDLESS, noisy_table
from harness.tables import rdataset
from tenfold_service.cli.job_files import parse_value
from tenfold_service.cli.printing.terminal import number_format

RUN = "run", "table.csv", "--target", "y"
RIDGE = *RUN, "--model", "Ridge"


def test_scores_are_scikit_learns(tenfold, folder):
    options = "--param alpha=3e1 --preprocess none --cv kfold --folds 4 --seed 7 --metric r2"
    job = tenfold(*RIDGE, *options.split(), "--json", "--predictions", "held.parquet").json
    table, folds = noisy_table(), KFold(4, shuffle=True, random_state=7)
    expected = cross_val_score(Ridge(30), table.drop(columns="y"), table["y"], cv=folds).mean()
    assert job["results"][0]["scores"]["r2"]["value"] == pytest.approx(expected, abs=1e-9)
    assert sorted(pd.read_parquet(folder / "held.parquet")["row"]) == list(range(200))


def test_options_reach_the_request(tenfold, folder):
    table = noisy_table().assign(site=[1, 2, 3, 4] * 50, w=2, zip=[7, -9] * 100)
    (folder / "odd.csv").write_text("Title\n" + table.to_csv(index=False, sep=";", decimal=","))
    options = """--model Ridge,Lasso --param tol=1e-3 --param Ridge.max_iter=None
        --grid Lasso.alpha=0.1,1 --group site --weight w --exclude x0,x1 --exclude x2
        --read decimal=, --read header_row=2 --read skip_lines=3,4 --read types=zip:category
        --read missing=-9 --cv leave_p_out --cv-option p=2 --label v=1.10
        --max mae=1e9 --timeout 99"""
    job = tenfold("run", "odd.csv", "-t", "y", *options.split(), "--json").json
    request = job["request"]
    assert [(model["params"], model.get("grid")) for model in request["models"]] == [
        ({"tol": 0.001, "max_iter": None}, None),
        ({"tol": 0.001}, {"alpha": [0.1, 1]}),
    ]
    roles = [request["dataset"][role] for role in ("group", "weight", "exclude")]
    assert roles == ["site", "w", ["x0", "x1", "x2"]]
    assert (request["labels"], request["timeout_seconds"]) == ({"v": "1.10"}, 99)
    assert (job["dataset"]["rows"], job["progress"]["total"]) == (198, 6 * 3)
    assert job["gate"]["passed"]


def test_a_uri_is_passed_on(tenfold, embedded):
    noisy_table().to_parquet(path := embedded.files / "cli.parquet")
    job = tenfold("run", path.as_uri(), "-t", "y", "-m", "Ridge", "--json").json
    assert job["request"]["dataset"]["uri"] == path.as_uri()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[1e-3, 1E5, .5, -2, 1., 0]", [0.001, 100000.0, 0.5, -2, 1.0, 0]),
        (
            "[no, Yes, on, NO, true, False, null, None, 'None']",
            ["no", "Yes", "on", "NO", True, False, None, None, "None"],
        ),
        (
            "[2024-01-31, 010, 1:30, 1_000, 0x10, .inf, =]",
            ["2024-01-31", "010", "1:30", "1_000", "0x10", ".inf", "="],
        ),
        ("[&a {x: 1, y: 2}, {<<: *a, y: 3}]", [{"x": 1, "y": 2}, {"x": 1, "y": 3}]),
    ],
)
def test_yaml_means_what_json_would(text, value):
    assert repr(parse_value(text, "--param")) == repr(value)


@pytest.mark.parametrize("name", ["job.yaml", "job.json"])
def test_a_job_file_finds_data_from_its_own_folder_and_yields_to_options(tenfold, folder, name):
    request = {
        "dataset": {"uri": "../table.csv", "target": "y"},
        "models": [{"estimator": "Ridge", "params": {"alpha": 1e-7}}],
        "cv": {"n_splits": 3, "seed": 4},
    }
    (folder / "jobs").mkdir()
    (folder / "jobs" / name).write_text(json.dumps(request))
    sent = tenfold("run", "--job", f"jobs/{name}", "--folds", 2, "--json").json["request"]
    assert (sent["cv"]["n_splits"], sent["cv"]["seed"]) == (2, 4)
    assert sent["models"][0]["params"] == {"alpha": 1e-7}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cv: {seed: 1, seed: 2}", "'seed' is given 2 times"),
        ("cv: [", "line 1"),
        ("- a", "must hold a request"),
        ("dataset: table.csv", "must be a mapping"),
        ("dataset: {read: [a]}", "read options"),
        ("cv: !!python/name:os.getcwd ''", "constructor"),
        ("cv: &a [*a]", "Circular"),
        ("metric: r2", "/metric: Unknown field"),
    ],
)
def test_wrong_job_files(tenfold, folder, text, words):
    (folder / "job.yaml").write_text(text)
    assert words in tenfold(*RUN, "--job", "job.yaml", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run table.csv", "--target"),
        ("run -t y", "DATA"),
        ("run --job absent.yaml", "No such file"),
        ("run absent.csv -t y", "no regular file or folder .absent.csv"),
        ("run table.csv -t x9", "Did you mean|Choose from"),
        ("run table.csv -t y -m Rigde", "'Ridge'"),
        ("run table.csv -t y --param alpha=1", "--model"),
        ("run table.csv -t y -m Ridge --param alpha", "NAME=VALUE"),
        ("run table.csv -t y -m Ridge --param alpha=[", "cannot read"),
        ("run table.csv -t y --cv holdout --folds 3", "n_splits"),
        ("run table.csv -t y --read colour=red", "colour"),
        ("run table.csv -t y --predictions nowhere/held.csv", "nowhere"),
        ("run table.csv -t y --predictions ./table.csv", "overwrite"),
        ("jobs list --label a=\udcff", "not valid text"),
        ("run table.csv -t y --workers 2", "no effect"),
        ("run table.csv -t y --url table.csv", "not a service's URL"),
    ],
)
def test_wrong_usage_is_2(tenfold, arguments, words):
    result = tenfold(*arguments.split(), status=2)
    assert re.search(words, result.stderr)
    assert not result.stdout


@pytest.mark.parametrize(
    "field",
    [
        {"gate": [{"metric": "r2", "not_worse_than": "previous"}]},
        {"models": [{"name": "mine", "external": True}]},
        {"webhook": {"url": "anywhere"}},
    ],
)
def test_what_needs_a_lasting_service_is_refused_without_one(tenfold, folder, field):
    (folder / "job.json").write_text(json.dumps(field))
    assert "--url" in tenfold(*RUN, "--job", "job.json", url=None, status=2).stderr


def test_a_request_that_is_wrong_for_its_data_is_2(tenfold, embedded):
    noisy_table().to_csv(path := embedded.files / "cli.csv")
    result = tenfold("run", path.as_uri(), "-t", "price", "--json", status=2)
    assert result.json["error"]["code"] == "unknown_column"


def test_a_failed_model_is_1_and_the_others_are_shown(tenfold):
    failing = "-m", "KNeighborsRegressor", "--param", "KNeighborsRegressor.n_neighbors=999"
    result = tenfold(*RIDGE, *failing, "--min", "r2=2", status=1)
    assert re.search(r"1 Ridge .*Failed\n  KNeighborsRegressor +Fold", result.stdout, re.S)


def test_a_timeout_is_1(tenfold, folder):
    (folder / "job.json").write_text(json.dumps({"models": [ENDLESS]}))
    assert "timeout" in tenfold(*RUN, "--job", "job.json", "--timeout", 0.01, status=1).stderr


def test_the_report_and_a_gate_that_is_not_passed(tenfold, folder):
    rdataset("ISLR", "Wage").head(400).to_csv(folder / "wage.csv", index=False)
    arguments = "run", "wage.csv", "-t", "wage", "-m", "Ridge", "--grid", "alpha=900,1"
    arguments += "--min", "r2=0.999"
    score = tenfold(*arguments, "--json", status=3).json["results"][1]["scores"]["r2"]
    report = tenfold(*arguments, status=3).stdout
    low, high = score["interval"]["low"], score["interval"]["high"]
    assert re.search(
        rf"1 Ridge\(alpha=1\) +{score['value']:.4f}  {low:.4f} to {high:.4f}\n", report
    )
    assert re.search(r"baseline .*Findings\n  target_leak .*Gate not passed\n  FAIL", report, re.S)


def test_users_text_is_neither_markup_nor_escapes(tenfold, folder):
    name = "[/bold]:cat:\x1b[31m\x9bred"
    shown = r"[/bold]:cat:\x1b[31m\x9bred"
    noisy_table().rename(columns={"y": name}).to_parquet(folder / "odd.parquet")
    request = {"models": [{"estimator": "Ridge", "name": name}], "labels": {"odd": name}}
    (folder / "job.json").write_text(json.dumps(request))
    report = tenfold("run", "odd.parquet", "-t", name, "--job", "job.json", "--min", "r2=0").stdout
    assert report.startswith(shown)
    assert f"1 {shown}" in report
    assert f"odd={shown}" in tenfold("jobs", "list", "--label", f"odd={name}").stdout
    assert shown in tenfold(*RUN, "--group", name, status=2).stderr


@pytest.mark.parametrize(
    ("values", "written"),
    [
        ([0.98765, -1e-9], ["0.987650", "0.000000"]),
        ([0.5, 0.98765], ["0.5000", "0.9877"]),
        ([123456.7, 99999.0], ["123,457", "99,999"]),
        ([3.21e-9], ["3.210e-09"]),
    ],
)
def test_a_column_of_numbers_shares_one_format(values, written):
    assert [format(value, number_format(values)) for value in values] == written
