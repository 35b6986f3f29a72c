"""The confusion matrix, with the other diagnostics that suit the task and the model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.diagnostics.curves import calibration_curve, ranking_curves
from tenfold.evaluation.diagnostics.residuals import residuals_of
from tenfold.evaluation.diagnostics.segments import breakdown
from tenfold.evaluation.metrics.held_out import HeldOut
from tenfold.evaluation.metrics.registry import is_installed
from tenfold.evaluation.statistics.design import ResamplingDesign
from tenfold.spec.base import Label
from tenfold.spec.cv import CV
from tenfold.spec.diagnostics import ClassScores, Diagnostics

MOST_CURVES = 20


def _confusion_matrix(held_out: HeldOut) -> Floats:
    truth, n = held_out.truth, len(held_out.truth.data.classes)
    cells = np.bincount(truth.actual * n + held_out.predicted, truth.weight, n * n)
    return cells.astype(np.float64).reshape(n, n)


def _class_scores(matrix: Floats, classes: Sequence[Label]) -> list[ClassScores]:
    totals = zip(classes, matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0), strict=True)
    return [
        ClassScores(
            label=label,
            support=actual,
            precision=hit / predicted if predicted else None,
            recall=hit / actual if actual else None,
            f1=2 * hit / (actual + predicted) if actual + predicted else None,
        )
        for label, hit, actual, predicted in totals
    ]


def _add_curves(report: Diagnostics, held_out: HeldOut, support: Sequence[float]) -> None:
    if held_out.proba is None and held_out.decision is None:
        report.notes.append("No curves: the model gives no probabilities or decision scores.")
        return
    positive = held_out.truth.data.positive
    if positive is None and held_out.proba is not None:
        held_out = replace(held_out, decision=None)  # As roc_auc_ovr, which ranks by probability.
    commonest = np.argsort(np.negative(support), kind="stable")[:MOST_CURVES]
    labels = sorted(commonest.tolist()) if positive is None else [positive]
    if len(support) > MOST_CURVES:
        report.notes.append(f"Curves are for the {MOST_CURVES} commonest classes.")
    ranked = [curves for label in labels if (curves := ranking_curves(held_out, label))]
    report.roc = [roc for roc, _ in ranked]
    report.precision_recall = [precision_recall for _, precision_recall in ranked]
    if len(ranked) < len(labels):
        report.notes.append(
            "A class has ROC and precision-recall curves only if a test fold holds both it and "
            "another: scores from different folds do not rank together."
        )
    if held_out.proba is None:
        report.notes.append("No calibration curve: the model gives no probabilities.")
    else:
        report.calibration = [calibration_curve(held_out, label) for label in labels]


def diagnose(
    data: Data,
    predictions: Predictions,
    metrics: Sequence[str],
    by: Column | None = None,
    folds: Folds | None = None,
    cv: CV | None = None,
) -> Diagnostics:
    """`by` is a column on the rows of `data`, for each of whose values `metrics` are scored.

    It needs the `folds` and `cv` that the predictions come from.
    """
    held_out = HeldOut.of(data, predictions)
    report = Diagnostics(predictions=len(predictions.rows))
    with np.errstate(all="ignore"):
        if data.task == "classification":
            matrix = _confusion_matrix(held_out)
            report.classes, report.confusion_matrix = list(data.classes), matrix.tolist()
            report.per_class = _class_scores(matrix, data.classes)
            _add_curves(report, held_out, matrix.sum(axis=1).tolist())
        else:
            report.residuals, left_out = residuals_of(held_out)
            if left_out:
                report.notes.append(f"Residuals leave out {left_out:,} that are not finite.")
        if by is not None:
            assert folds is not None
            assert cv is not None
            design = ResamplingDesign(data, folds, cv, predictions)
            report.by = breakdown(design, held_out, list(filter(is_installed, metrics)), by)
            report.notes += [
                f"Segments have no {name}: its plugin is on the pool's workers, but not on the API."
                for name in metrics
                if not is_installed(name)
            ]
    return report
