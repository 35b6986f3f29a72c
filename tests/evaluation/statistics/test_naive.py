"""The naive forecast and mase, against pandas."""

import numpy as np
import pandas as pd
import pytest

from harness.tables import rdataset, table_of
from tenfold.evaluation.splitters import make_folds
from tenfold.evaluation.validation.resolve import resolve
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest
from tests.evaluation.statistics.support import summary_of


@pytest.fixture
def panel():
    rng = np.random.default_rng(0)
    frame = pd.MultiIndex.from_product([list("abcd"), range(40)], names=["shop", "t"]).to_frame(
        False
    )
    frame["y"] = (rng.normal(size=(4, 40)).cumsum(axis=1) * [[1], [3], [10], [30]]).ravel()
    return frame.assign(x=rng.normal(size=160)).sample(frac=0.9, random_state=0, ignore_index=True)


def resolved(frame, metrics=("mae", "mase"), cv=None, **roles):
    dataset = {"id": "d", "target": "y", "time": "t", **roles}
    cv = cv or {"method": "time_series", "n_splits": 3}
    return resolve(
        JobRequest(dataset=dataset, task="regression", metrics=metrics, cv=cv), table_of(frame)
    )[:2]


@pytest.mark.parametrize("options", [{}, {"gap": 2}, {"step": 2, "test_size": 5}])
def test_naive_and_mase_by_series(panel, options):
    request, data = resolved(panel, cv={"method": "time_series", **options}, series="shop")
    said, folds, expected = panel.y + panel.x, make_folds(request.cv, data), []
    for fold in range(folds.count):
        train, test = (panel.iloc[rows] for rows in folds.split(fold))
        naive = (test.y - test.shop.map(train.sort_values("t").groupby("shop").y.last())).abs()
        past = panel[panel.t < test.t.min()].sort_values("t").groupby("shop").y
        scale = test.shop.map(past.apply(lambda y: y.diff().abs().mean()))
        expected.append([naive.mean(), (naive / scale).mean(), (test.x.abs() / scale).mean()])
    summary = summary_of(data, request.cv, request.metrics, close=said, flat=np.zeros(len(said)))
    mae, mase = summary.scores["close"].values()
    assert [mae.naive, mase.naive, mase.value] == pytest.approx(np.mean(expected, axis=0))
    assert mase.interval.low < mase.value < mase.interval.high
    assert "no_better_than_naive" not in [finding.code for finding in summary.findings]
    alone = summary_of(data, request.cv, request.metrics, flat=np.zeros(len(said)))
    assert "no_better_than_naive" in [finding.code for finding in alone.findings]


def test_a_new_series_takes_the_last_mean_of_all():
    frame = pd.DataFrame(
        {"shop": list("ababac"), "t": [0, 0, 1, 1, 2, 2], "y": [1.0, 2, 3, 8, 4, 9]}
    )
    request, data = resolved(frame, cv={"method": "holdout", "test_size": 2}, series="shop")
    mae, mase = summary_of(data, request.cv, request.metrics, only=frame.y).scores["only"].values()
    assert (mae.naive, mase.naive) == ((1 + 3.5) / 2, (1 / 2 + 3.5 / 4) / 2)


def test_the_series_is_found_unless_no_column_tells_the_rows_apart(panel):
    assert resolved(panel)[0].dataset.series == "shop"
    assert resolved(panel, exclude=["shop"])[0].dataset.series == "shop"
    unnamed = panel.assign(shop=np.arange(len(panel)))
    assert resolved(unnamed, ["mae"])[0].dataset.series is None
    with pytest.raises(TenfoldError, match="one row for each series"):
        resolved(unnamed)


def test_random_folds_have_neither(panel):
    with pytest.raises(TenfoldError, match="train on the past"):
        resolved(panel, cv={"method": "kfold"})
    request, data = resolved(panel, ["mae"], {"method": "kfold"})
    assert summary_of(data, request.cv, ["mae"], only=panel.y).scores["only"]["mae"].naive is None


def test_a_default_job_on_a_panel_says_that_it_loses_to_the_last_value(embedded):
    job = embedded.evaluate(rdataset("Ecdat", "Cigar"), "sales", models=[{"estimator": "Ridge"}])
    assert (job["request"]["dataset"]["time"], job["request"]["dataset"]["series"]) == (
        "year",
        "state",
    )
    assert "no_better_than_naive" in [finding["code"] for finding in job["findings"]]
