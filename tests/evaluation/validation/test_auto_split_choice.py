"""How `auto` is resolved: at submission, in a series, and on tables of any shape."""

import numpy as np
import pandas as pd
import pytest

from harness.tables import data_of, table_of
from tenfold.evaluation.splitters import make_folds, measure
from tenfold.evaluation.validation.auto_split import choosing
from tenfold.evaluation.validation.resolve import check_on_rows, resolve
from tenfold.spec.precedent import Precedent, SplitKind
from tenfold.spec.request import JobRequest
from tests.evaluation.splitters.support import cv_of
from tests.evaluation.validation.test_auto_split import (
    copied_noise,
    dates_that_do_not_matter,
    drifting,
    patients,
)

REQUEST = JobRequest.model_validate({"dataset": {"id": "any", "target": "y"}})


@pytest.fixture
def no_fits(monkeypatch):
    monkeypatch.setattr(choosing, "measure_optimism", lambda *_: pytest.fail("It fitted a model."))


def test_submission_leaves_open_only_what_needs_a_fit(no_fits):
    for frame in (patients(), drifting(), copied_noise()):
        assert check_on_rows(REQUEST, table_of(frame)).cv.method == "auto"
    plain = table_of(copied_noise(copies=1))
    assert check_on_rows(REQUEST, plain) == resolve(REQUEST, plain)[0]


@pytest.mark.parametrize("frame", [patients(), drifting(), copied_noise()])
def test_an_upload_and_a_source_resolve_alike(frame):
    table = table_of(frame)
    assert resolve(check_on_rows(REQUEST, table), table)[0] == resolve(REQUEST, table)[0]


def test_a_series_keeps_its_kind_of_split(no_fits):
    by_time = Precedent(split=SplitKind(by="time", column="date"))
    request, _, choice = resolve(REQUEST, table_of(dates_that_do_not_matter()[0]), by_time)
    assert (request.cv.method, request.dataset.time) == ("time_series", "date")
    assert "earlier runs" in choice.finding.message
    at_random = Precedent(split=SplitKind(by="rows"), copies_cross_folds=True)
    for frame in (patients(), copied_noise()):
        assert resolve(REQUEST, table_of(frame), at_random)[1].group is None


def test_a_series_chooses_afresh_once_its_column_is_gone():
    by_time = Precedent(split=SplitKind(by="time", column="date"))
    assert resolve(REQUEST, table_of(patients()), by_time)[0].dataset.group == "patient"


def test_a_split_that_the_request_rules_out_is_passed_over():
    tune = {"grid": {"alpha": [1, 2]}, "cv": {"method": "time_series"}}
    given = REQUEST.to_json() | {"models": [{"estimator": "Ridge", "tune": tune}]}
    assert resolve(JobRequest.model_validate(given), table_of(patients()))[1].group is None


@pytest.mark.parametrize("seed", range(30))
def test_min_train_size_holds_wherever_it_can(seed):
    rng = np.random.default_rng(seed)
    time = np.arange(stamps := rng.integers(5, 30)).repeat(rng.geometric(0.2, stamps))
    time, gap = rng.permutation(time), int(rng.integers(3))
    data = data_of(np.zeros((len(time), 1)), time, "regression", time=time)
    cv = cv_of("time_series", min_train_size=0.5, gap=gap, n_splits=int(rng.integers(2, 9)))
    folds = make_folds(cv, data)
    splits = [folds.split(fold) for fold in range(folds.count)]
    most_possible = np.count_nonzero(time < stamps - 1 - gap)
    assert len(splits[0][0]) >= min(len(time) / 2, most_possible)
    assert all(time[train].max() + gap + 1 == time[test].min() for train, test in splits)
    assert measure(cv, data).test_rows == sum(len(test) for _, test in splits)


@pytest.mark.parametrize("seed", range(40))
def test_any_table_resolves_to_a_request_that_stays_as_it_is(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([8, 25, 120, 2500]))
    entity = rng.integers(rng.choice([3, 6, n // 2]), size=n)
    dates = pd.Timestamp("2020") + pd.to_timedelta(rng.geometric(rng.choice([0.9, 0.02]), n), "D")
    columns = {
        "patient": rng.choice([entity, np.where(entity == 1, np.nan, entity)]),
        "site": entity.astype(str),
        "date": dates,
        "year": rng.choice([dates.year, np.full(n, np.nan), np.where(entity, 1990, np.inf)]),
        "week": np.arange(n) // 4,
        "x": rng.normal(size=n),
        "constant": np.ones(n),
    }
    frame = pd.DataFrame({k: v for k, v in columns.items() if k == "date" or rng.random() < 0.6})
    signal = [entity, np.arange(n), dates.day_of_year.to_numpy()][seed % 3] + rng.normal(0, 0.1, n)
    frame["y"] = signal > np.median(signal) if seed % 2 else signal
    table = table_of(frame.iloc[np.r_[:n, : n * rng.integers(2)]])
    given = REQUEST.to_json() | {"metrics": ["accuracy" if seed % 2 else "mae"]}
    request = resolve(JobRequest.model_validate(given), table)[0]
    assert resolve(JobRequest.model_validate(request.to_json()), table)[0] == request
