"""Fitting a Pipeline's steps one by one, for a model that resamples or stops early."""

from dataclasses import replace
from typing import Any

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators.nesting import is_a, is_sampler, steps_of
from tenfold.evaluation.estimators.template import Template
from tenfold.evaluation.preprocessing.sampling import EncodedRows


def fit_leading_steps(
    estimator: Any, template: Template, data: Data, rows: EncodedRows, held: EncodedRows | None
) -> tuple[EncodedRows, EncodedRows | None]:
    """What the last step gets. Unlike in `Pipeline.fit`, weights and groups follow their rows."""
    for step in steps_of(estimator)[:-1]:
        if is_sampler(step):
            rows = rows.resampled(step)
            continue
        template.with_splits(step, data, rows.rows)
        rows = replace(rows, features=step.fit_transform(rows.features, rows.target))
        held = held and replace(held, features=step.transform(held.features))
    return rows, held


def without_samplers(estimator: Any) -> Any:
    """They play no part in predicting, so a saved model needs no imbalanced-learn."""
    from sklearn.pipeline import Pipeline

    if not is_a(estimator, "Pipeline"):
        return estimator
    *before, (name, final) = estimator.steps
    kept = [(key, step) for key, step in before if not is_sampler(step)]
    return Pipeline([*kept, (name, without_samplers(final))])
