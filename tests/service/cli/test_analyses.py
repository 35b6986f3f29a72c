"""Asking the command for analyses, and the files that it saves."""

import re

import numpy as np
import pandas as pd
import pytest

from tenfold_service.cli.requests import metrics

RIDGE = "run", "table.csv", "--target", "y", "--model", "Ridge", "--folds", 3


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["f1,roc_auc"], ["f1", "roc_auc"]),
        (["cost:fp=1,fn=2.5,f1"], [{"metric": "cost", "fp": 1, "fn": 2.5}, "f1"]),
        (
            ["fbeta:beta=2,name=2,fbeta:beta=3"],
            [{"metric": "fbeta", "beta": 2, "name": "2"}, {"metric": "fbeta", "beta": 3}],
        ),
        (
            ['{"metric": "pinball", "alpha": 0.9}', "mae"],
            [{"metric": "pinball", "alpha": 0.9}, "mae"],
        ),
    ],
)
def test_a_metric_takes_parameters(given, expected):
    assert metrics(given) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--metric fp=1", "NAME:A=1,B=2"),
        ("--metric cost:fp", "NAME=VALUE"),
        ("--analysis-option repeats=3", "ANALYSIS.NAME=VALUE"),
        ("--analysis-option importanse.repeats=3", "importance"),
        ("--report table.csv", "--report would overwrite the data"),
        ("--save-model ./table.csv", "--save-model would overwrite the data"),
        ("--report out --save-model out", "a file of its own"),
        ("--save-model out --detach", "--final-model"),
        ("--by x0 --json", "--by has no effect"),
    ],
)
def test_wrong_usage_is_named(tenfold, options, message):
    assert message in tenfold(*RIDGE, *options.split(), status=2).stderr


def test_each_analysis_is_printed_with_the_jobs_numbers(tenfold):
    options = """--importance --learning-curve --final-model
        --analysis-option permutation_test.permutations=19
        --analysis-option learning_curve.train_sizes=0.5,1 --detach"""
    job_id = tenfold(*RIDGE, *options.split()).stdout.strip()
    printed = tenfold("jobs", "follow", job_id, "--by", "x0").stdout
    analyses = tenfold("jobs", "show", job_id, "--json").json["analyses"]

    first = analyses["importance"]["columns"][0]
    line = re.search(rf"when shuffled\n +{first['column']} +(\S+) \((\S+) to (\S+)\)", printed)
    expected = [first["importance"], first["low"], first["high"]]
    assert list(map(float, line.groups())) == pytest.approx(expected, rel=1e-3)
    assert len(analyses["learning_curve"]["points"]) == printed.count("  train ") == 2
    assert "The last step gained" in printed
    assert "0.050, from 19 shuffles" in printed
    assert analyses["final_model"]["sha256"] in printed
    assert "The best model, by x0" in printed


def test_a_model_that_fails_its_gate_does_not_replace_the_one_in_use(tenfold, folder):
    (folder / "model.skops").write_text("in use")
    options = "--save-model model.skops --report report.html --min r2=2"
    assert "was not saved" in tenfold(*RIDGE, *options.split(), status=3).stderr
    assert (folder / "model.skops").read_text() == "in use"
    assert "Gate failed" in (folder / "report.html").read_text()


def test_a_mistyped_segment_column_costs_no_file(tenfold, folder):
    options = "--save-model model.skops --report report.html --by absent"
    assert "no column 'absent'" in tenfold(*RIDGE, *options.split(), status=2).stderr
    assert {"model.skops", "report.html"} < {each.name for each in folder.iterdir()}


def test_a_forecast_is_shown_beside_repeating_the_last_value(tenfold, folder):
    day, shop = np.divmod(np.arange(120), 2)
    table = pd.DataFrame({"day": day, "shop": shop, "x": np.sin(day), "y": day + 100.0 * shop})
    table.to_csv(folder / "sales.csv", index=False)
    options = "-t y -m Ridge --time day --series shop --metric mae --cv time_series --folds 2"
    printed = tenfold("run", "sales.csv", *options.split()).stdout
    # Each fold tests the 20 days after its last, and y rises by 1 a day.
    assert float(re.search(r"  naive +(\S+)", printed)[1]) == pytest.approx(10.5)
