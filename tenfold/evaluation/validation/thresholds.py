"""Checks of a model's thresholds, wherever it names them."""

from collections.abc import Sequence

from tenfold.evaluation.engines.thresholds import label_metric
from tenfold.evaluation.validation.grids import inner_grids, outer_grids
from tenfold.spec.models import ModelSpec, Tune
from tenfold.spec.problem import TenfoldError


def check_listed_thresholds(model: ModelSpec, pointer: str) -> None:
    for grid in (*outer_grids(model, pointer), *inner_grids(model, pointer)):
        if not model.lists_thresholds(grid.values):
            continue
        where, listed = grid.field, grid.pointer_to("threshold")
        if model.threshold is not None:
            detail = f"threshold would have no effect, as {where} lists it too."
            raise TenfoldError("invalid_parameter", detail, listed)
        for at, value in enumerate(grid.values["threshold"]):
            is_probability = type(value) in (int, float) and 0 <= value <= 1
            if not (is_probability or value is None or (where, value) == ("grid", "tune")):
                detail = f"A threshold here is a number from 0 to 1, and {value!r} is not."
                raise TenfoldError("invalid_parameter", detail, grid.pointer_to("threshold", at))


def with_tuning(model: ModelSpec) -> ModelSpec:
    """A threshold is tuned on the inner folds of `tune`, so the model needs one."""
    needs_one = model.tune is None and "tune" in model.thresholds
    return model.model_copy(update={"tune": Tune()}) if needs_one else model


def check_threshold_metric(models: Sequence[ModelSpec], metrics: Sequence[str]) -> None:
    for at, model in enumerate(models):
        is_chosen = model.lists_thresholds(*model.tune_grids)
        if (is_chosen or "tune" in model.thresholds) and label_metric(metrics) is None:
            detail = (
                f"No threshold can change {', '.join(metrics)}, so none can be chosen. "
                "Add a metric of predicted labels, such as f1, balanced_accuracy or cost."
            )
            raise TenfoldError("threshold_unsupported", detail, f"/models/{at}/threshold")
