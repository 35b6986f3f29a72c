"""Diagnostics against scikit-learn and NumPy, fold by fold where scores do not pool."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from harness.tables import data_of
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.diagnostics import diagnose
from tenfold.evaluation.splitters import make_folds
from tenfold.spec.diagnostics import Diagnostics
from tests.evaluation.splitters.support import cv_of, target_only

N = 307


def held_out(data, method="kfold", **outputs):
    folds = make_folds(cv_of(method), data)
    numbers = np.arange(folds.count)
    rows, offsets = folds.tests(numbers)
    return Predictions(numbers, offsets, rows, **{k: v[rows] for k, v in outputs.items()})


def by_column(data, predictions, metrics, values):
    cv = cv_of("kfold")
    return diagnose(data, predictions, metrics, column_of(values), make_folds(cv, data), cv).by


def fold_rows(predictions):
    return np.split(predictions.rows, predictions.offsets[1:-1])


def column_of(values):
    return data_of(pd.DataFrame({"by": values}), np.zeros(len(values)), "regression").features[0]


def classified(n_classes=2, weighted=False, decimals=12):
    rng = np.random.default_rng(n_classes)
    y = rng.integers(n_classes, size=N)
    odds = np.exp(rng.normal(size=(N, n_classes)) + np.eye(n_classes)[y])
    proba = (odds / odds.sum(axis=1, keepdims=True)).round(decimals)
    data = target_only(y, weight=rng.uniform(0.1, 3, N) if weighted else None)
    return data, proba, held_out(data, predicted=proba.argmax(axis=1), proba=proba)


def weights(data, rows):
    return None if data.weight is None else data.weight[rows]


@pytest.mark.parametrize("weighted", [False, True])
def test_confusion_matrix_and_class_scores(weighted):
    data, proba, predictions = classified(4, weighted)
    report = diagnose(data, predictions, [])
    args, weight = (data.y, proba.argmax(axis=1)), {"sample_weight": data.weight}
    np.testing.assert_allclose(report.confusion_matrix, sk.confusion_matrix(*args, **weight))
    ours = [(each.precision, each.recall, each.f1, each.support) for each in report.per_class]
    np.testing.assert_allclose(
        np.transpose(ours), sk.precision_recall_fscore_support(*args, **weight)
    )


def test_a_class_never_predicted_has_no_precision():
    data = target_only(np.arange(20) % 2)
    report = diagnose(data, held_out(data, predicted=np.zeros(20, dtype=int)), [])
    assert (report.per_class[1].precision, report.per_class[1].recall) == (None, 0)
    assert report.roc is None
    assert "no probabilities or decision scores" in report.notes[0]


@pytest.mark.parametrize("decimals", [1, 12], ids=["ties", "no ties"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_ranking_curves_are_the_mean_of_the_folds(n_classes, weighted, decimals):
    data, proba, predictions = classified(n_classes, weighted, decimals)
    report = diagnose(data, predictions, [])
    assert [roc.label for roc in report.roc] == ([1] if n_classes == 2 else [0, 1, 2])
    for roc, pr in zip(report.roc, report.precision_recall, strict=True):
        expected = []
        for rows in fold_rows(predictions):
            args = (data.y[rows] == roc.label, proba[rows, roc.label])
            weight = {"sample_weight": weights(data, rows)}
            fpr, tpr, _ = sk.roc_curve(*args, **weight)
            precision, recall, _ = sk.precision_recall_curve(*args, **weight)
            reached = np.searchsorted(recall[::-1], np.array(pr.recall[1:]) - 1e-11)
            areas = sk.roc_auc_score(*args, **weight), sk.average_precision_score(*args, **weight)
            heights = np.interp(np.array(roc.false_positive_rate[1:]) + 1e-11, fpr, tpr)
            expected.append([*areas, *heights, *precision[::-1][reached]])
        ours = [roc.roc_auc, pr.average_precision, *roc.true_positive_rate[1:], *pr.precision[1:]]
        np.testing.assert_allclose(ours, np.mean(expected, axis=0), atol=1e-8)


def test_shifting_one_folds_scores_changes_no_ranking():
    data, proba, predictions = classified()
    predictions = replace(predictions, proba=None, decision=proba[predictions.rows, 1])
    shift = np.repeat(10.0 * predictions.folds, predictions.sizes)
    shifted = replace(predictions, decision=predictions.decision + shift)
    both = shifted, predictions
    first, second = (by_column(data, each, ["roc_auc"], np.arange(N) % 3) for each in both)
    assert first == second
    curves = {part: {0: {"thresholds"}} for part in ("roc", "precision_recall")}
    first, second = (diagnose(data, each, []).model_dump(exclude=curves) for each in both)
    assert first == second


@pytest.mark.parametrize(("weighted", "decimals"), [(False, 12), (True, 1)])
def test_a_curves_threshold_gives_its_rate(weighted, decimals):
    data, proba, predictions = classified(weighted=weighted, decimals=decimals)
    report = diagnose(data, predictions, [])
    [roc], [precision_recall] = report.roc, report.precision_recall
    false_rate, recall, cuts = sk.roc_curve(
        data.y, proba[:, 1], sample_weight=data.weight, drop_intermediate=False
    )
    lowest = [cuts[false_rate <= rate + 1e-9][-1] for rate in roc.false_positive_rate[1:]]
    assert roc.thresholds == [None, *(None if cut == np.inf else cut for cut in lowest)]
    highest = [cuts[1:][recall[1:] >= rate - 1e-9][0] for rate in precision_recall.recall]
    assert precision_recall.thresholds == highest


def test_several_classes_rank_by_probability_as_roc_auc_ovr_does():
    data, proba, predictions = classified(3)
    report = diagnose(data, replace(predictions, decision=-predictions.proba), [])
    folds = fold_rows(predictions)
    scores = [sk.roc_auc_score(data.y[rows], proba[rows], multi_class="ovr") for rows in folds]
    assert np.mean([roc.roc_auc for roc in report.roc]) == pytest.approx(np.mean(scores))


def test_curves_follow_the_positive_label():
    data, proba, predictions = classified()
    decided = replace(predictions, proba=None, decision=proba[predictions.rows, 1])
    report = diagnose(replace(data, positive=0), decided, [])
    scores = [sk.average_precision_score(data.y[r] == 0, proba[r, 0]) for r in fold_rows(decided)]
    assert report.precision_recall[0].label == 0
    assert report.precision_recall[0].average_precision == pytest.approx(np.mean(scores))
    assert report.calibration is None


def test_leave_one_out_has_calibration_but_no_ranking():
    data, proba, _ = classified(decimals=2)
    predictions = held_out(data, "leave_one_out", predicted=proba.argmax(axis=1), proba=proba)
    report = diagnose(data, predictions, [])
    assert report.roc == report.precision_recall == []
    assert "do not rank together" in report.notes[0]
    (curve,) = report.calibration
    expected = calibration_curve(data.y, proba[:, 1], n_bins=10)
    np.testing.assert_allclose([curve.observed, curve.predicted], expected)


def test_a_weight_counts_as_that_many_rows():
    data, proba, _ = classified()
    weight = np.arange(N) % 4
    copies = np.arange(N).repeat(weight)

    def numbers(rows, weight):
        classes = target_only(data.y[rows], weight=weight)
        held = held_out(classes, predicted=proba[rows].argmax(axis=1), proba=proba[rows])
        (curve,) = diagnose(classes, held, []).calibration
        amounts = target_only(data.y[rows], "regression", weight=weight)
        errors = diagnose(amounts, held_out(amounts, predicted=proba[rows, 1]), []).residuals
        spread = [errors.mean, errors.std, *errors.quantiles.values(), *errors.histogram.support]
        return [*curve.observed, *curve.predicted, *curve.support, *spread]

    assert numbers(np.arange(N), weight) == pytest.approx(numbers(copies, None))


def test_residuals():
    rng = np.random.default_rng(0)
    predicted = rng.normal(size=5_000)
    errors = rng.normal(size=5_000) + predicted
    errors[77] = 50
    data = replace(target_only(predicted + errors, "regression"), rows=2 * np.arange(5_000))
    residuals = diagnose(data, held_out(data, predicted=predicted), []).residuals
    assert (residuals.mean, residuals.std) == pytest.approx((errors.mean(), errors.std()))
    assert residuals.quantiles["1"] == pytest.approx(50)
    assert residuals.histogram.support == np.histogram(errors, 40)[0].tolist()
    tenths = errors[np.argsort(predicted)].reshape(10, -1)
    assert residuals.trend.mean == pytest.approx(tenths.mean(axis=1))
    assert len(residuals.points.row) <= 1_000
    assert residuals.points.predicted[residuals.points.row.index(154)] == predicted[77]


@pytest.mark.parametrize("wrong", [0, np.nan, np.inf, 1e300])
def test_perfect_and_broken_predictions_still_make_valid_json(wrong):
    data = target_only(np.arange(10), "regression")
    predicted = data.y + np.r_[wrong, np.zeros(9)]
    predictions = held_out(data, predicted=predicted)
    report = diagnose(data, predictions, ["rmse"])
    report.by = by_column(data, predictions, ["rmse"], data.y // 3)
    assert Diagnostics.model_validate_json(report.model_dump_json()) == report
    assert sum(report.residuals.histogram.support) == 10 - len(report.notes) == 10 - (wrong != 0)


def test_scores_by_a_category():
    data, proba, predictions = classified(weighted=True)
    values = np.array(["a", "b", None])[np.arange(N) % 3]
    by = by_column(data, predictions, ["roc_auc", "f1"], values)
    kinds = [(segment.kind, segment.value) for segment in by.segments]
    assert kinds == [("value", "a"), ("value", "b"), ("missing", None)]
    for segment in by.segments:
        rows = np.flatnonzero(values == segment.value)
        f1 = sk.f1_score(data.y[rows], proba[rows].argmax(axis=1), sample_weight=data.weight[rows])
        shares = [np.intersect1d(rows, fold) for fold in fold_rows(predictions)]
        aucs = [
            sk.roc_auc_score(data.y[r], proba[r, 1], sample_weight=data.weight[r]) for r in shares
        ]
        assert segment.scores == pytest.approx({"roc_auc": np.mean(aucs), "f1": f1})
        assert segment.predictions == len(rows)


def segments_by(values):
    data = target_only(np.arange(len(values)), "regression")
    predictions = held_out(data, predicted=np.zeros(len(values)))
    return by_column(data, predictions, ["mae", "r2"], values).segments


def test_many_numbers_or_dates_are_binned():
    ranges = [(each.low, each.high, each.scores["mae"]) for each in segments_by(np.arange(100))]
    assert ranges == [(low, low + 9, low + 4.5) for low in range(0, 100, 10)]
    first = segments_by(pd.date_range("2020-01-01", periods=30))[0]
    assert (first.low, first.high) == ("2020-01-01T00:00:00", "2020-01-03T00:00:00")
    assert segments_by([*range(30), np.inf])[-1].high == "inf"


def test_a_column_that_is_mostly_one_number_still_has_several_ranges():
    segments = segments_by(np.r_[np.zeros(950), np.arange(1, 51)])
    assert (segments[0].low, segments[0].high, segments[0].predictions) == (0, 0, 950)


def test_uncommon_labels_are_gathered_and_undefined_scores_are_null():
    segments = segments_by(["z"] * 5 + [f"v{at:02}" for at in range(60)])
    assert [(each.kind, each.value, each.predictions) for each in segments[-2:]] == [
        ("value", "z", 5),
        ("other", None, 11),
    ]
    assert segments[0].scores == {"mae": 5, "r2": None}
    assert [each.kind for each in segments_by([np.nan] * 6)] == ["missing"]
