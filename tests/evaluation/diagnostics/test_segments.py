"""Segments' intervals, gaps and rates, against hand calculations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from harness.in_process import PROJECT, in_process
from harness.tables import data_of
from tenfold.evaluation.diagnostics import diagnose
from tenfold.evaluation.splitters import make_folds
from tenfold.jobs.class_counts import list_folds
from tests.evaluation.splitters.support import cv_of, target_only
from tests.evaluation.statistics.support import fixed

N = 600


def segments_of(data, said, values, metric="accuracy", name="by", **options):
    cv = cv_of("kfold", **options)
    folds = make_folds(cv, data)
    [column] = data_of(pd.DataFrame({name: values}), data.y, "regression").features
    return diagnose(data, fixed(said, data, folds), [metric], column, folds, cv).by.segments


def guesses(wrong, seed=0, **roles):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=N)
    return target_only(y, **roles), y ^ (rng.random(N) < wrong)


def test_a_worse_segment_has_a_gap_and_the_rates_are_its_own():
    values = np.arange(N) % 3
    data, said = guesses(np.where(values == 0, 0.4, 0.1))
    worse, *others = segments_of(data, said, values)
    right, own = said == data.y, values == 0
    gap = worse.gaps["accuracy"]
    assert gap.difference == pytest.approx(right[own].mean() - right[~own].mean())
    assert gap.interval.low < -0.3 < gap.interval.high
    assert gap.p_adjusted == pytest.approx(3 * gap.p_value)
    assert gap.p_adjusted < 0.001
    assert all(each.intervals["accuracy"].low > worse.intervals["accuracy"].high for each in others)
    assert {name: rate.value for name, rate in worse.rates.items()} == pytest.approx(
        {
            "selection_rate": said[own].mean(),
            "false_positive_rate": said[own & (data.y == 0)].mean(),
            "false_negative_rate": 1 - said[own & (data.y == 1)].mean(),
        }
    )
    assert worse.rates["false_positive_rate"].gap.p_adjusted < 0.01


def test_two_segments_are_one_test_a_little_more_careful_than_welchs():
    values, errors = np.arange(N) % 2, np.random.default_rng(0).uniform(size=N)
    errors += 0.05 * values
    first, second = segments_of(target_only(np.zeros(N), "regression"), errors, values, "mae")
    gap, welch = second.gaps["mae"], ttest_ind(errors[1::2], errors[::2], equal_var=False)
    assert gap.p_adjusted == gap.p_value == pytest.approx(first.gaps["mae"].p_value)
    width, plain = gap.interval.high - gap.interval.low, np.ptp(welch.confidence_interval())
    assert 1 < width / plain < 1.2
    assert first.rates is None


def test_repeats_and_copies_within_a_group_add_no_evidence():
    values = np.arange(N) % 2
    data, said = guesses(0.2 + 0.08 * values)
    once, repeated = (segments_of(data, said, values, repeats=n)[0] for n in (1, 4))
    copies = target_only(data.y.repeat(4), group=np.arange(N).repeat(4))
    grouped = segments_of(copies, said.repeat(4), values.repeat(4))[0]
    assert (once.rows, repeated.rows, repeated.predictions) == (300, 300, 1200)
    for other in (repeated, grouped):
        assert other.gaps["accuracy"].p_value == pytest.approx(once.gaps["accuracy"].p_value)
        assert other.intervals["accuracy"].low == pytest.approx(
            once.intervals["accuracy"].low, abs=0.005
        )


def test_a_few_rows_without_an_error_are_no_alarm():
    values = np.arange(N) < 8
    data, said = guesses(np.where(values, 0, 0.2))
    assert segments_of(data, said, values)[1].gaps["accuracy"].p_value > 0.1


def test_one_group_has_a_gap_but_no_test():
    group = np.arange(N) % 30
    data, said = guesses(0.2, group=group)
    segments = segments_of(data, said, group)
    assert [each.value for each in segments] == list(range(30))
    assert {(each.intervals["accuracy"], each.gaps["accuracy"].p_value) for each in segments} == {
        (None, None)
    }


@pytest.mark.parametrize(
    ("name", "has_effect", "kind"),
    [("store_id", False, "value"), ("x7", True, "value"), ("age", False, "range")],
)
def test_whole_numbers_that_name_things_are_labels(name, has_effect, kind):
    rng, values = np.random.default_rng(0), np.arange(N) % 40
    y = rng.normal(size=N) + (rng.normal(size=40)[values] if has_effect else values / 10)
    segments = segments_of(target_only(y, "regression"), np.zeros(N), values, "mae", name)
    assert {each.kind for each in segments} == {kind}


def test_folds_give_their_class_counts(embedded):
    data, said = guesses(0.2)
    frame = pd.DataFrame({"x": said, "y": np.array(["no", "yes"])[data.y]})
    cv = {"method": "time_series", "n_splits": 2, "test_size": 100}
    job = embedded.evaluate(frame, models=[{"estimator": "GaussianNB"}], cv=cv)
    for fold, stop in zip(embedded.folds(job), (400, 500), strict=True):
        train, test = frame.y[:stop], frame.y[stop : stop + 100]
        assert fold["class_counts"] == [
            {"label": label, "train": (train == label).sum(), "test": (test == label).sum()}
            for label in ("no", "yes")
        ]
    query = {"by": "x"}
    by = embedded.http.get(f"/v1/jobs/{job['id']}/diagnostics", params=query).json()["by"]
    assert sum(segment["rows"] for segment in by["segments"]) == 200


def test_folds_are_served_without_counts_that_cannot_be_had(tmp_path):
    pd.DataFrame({"x": np.arange(40) % 7, "y": ["a", "b"] * 20}).to_csv(tmp_path / "t.csv")
    with in_process(home=tmp_path / "home", allowed_uris=[str(tmp_path)]) as runner:
        dataset = {"uri": str(tmp_path / "t.csv"), "target": "y"}
        job = runner.run(dataset=dataset, models=[{"estimator": "GaussianNB"}])
        broken = replace(runner.deployment, isolate=lambda *_: 1 / 0)
        with pytest.warns(RuntimeWarning, match="Counting"):
            page = list_folds(broken, PROJECT, job.id, None, 10, None)
    assert [each.class_counts for each in page.items] == [None] * 5


def test_a_metric_that_only_the_workers_have_is_left_out():
    [segment] = segments_of(*guesses(0.2), np.zeros(N), "of_a_plugin")
    assert (segment.scores, segment.rows) == ({}, N)
