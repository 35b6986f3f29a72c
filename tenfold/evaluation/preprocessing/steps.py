"""Explicit preprocessing steps: scikit-learn's transformers, each fitted on its columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.build import build_transformer
from tenfold.evaluation.estimators.nesting import is_a, is_sampler, needs_dense, reads_names
from tenfold.evaluation.estimators.template import Template
from tenfold.evaluation.preprocessing.inputs import RawFeatures, TrainSet, as_input
from tenfold.evaluation.preprocessing.sampling import EncodedRows
from tenfold.spec.models import Step
from tenfold_client.model.routing import SPARSE_BELOW_DENSITY as SPARSE_BELOW_DENSITY
from tenfold_client.model.routing import Apply, RoutedStep, Routing, SavedSteps


class Steps:
    def __init__(self, steps: Sequence[Step], data: Data, seed: int, *, named: bool) -> None:
        self._named = named
        self._templates = [Template(build_transformer(step), data, seed) for step in steps]
        self._routes = [
            (step.columns, reads_names(each.prototype), is_a(each.prototype, *traits.VECTORIZERS))
            for step, each in zip(steps, self._templates, strict=True)
        ]

    def fit_transform(self, train: TrainSet) -> Any:
        return self.fit_resample(train).features

    def fit_resample(self, train: TrainSet) -> EncodedRows:
        """The steps after a sampler are fitted on the rows that it gives."""
        data, current = train.features.data, EncodedRows.of(train, None)
        steps = [
            RoutedStep(_unchanged() if is_sampler(template.prototype) else template.fresh(), *route)
            for template, route in zip(self._templates, self._routes, strict=True)
        ]
        self._routing = Routing([each.name for each in data.features], steps, self._named)

        def fit(at: int, values: Any) -> Any:
            nonlocal current
            template = self._templates[at]
            if is_sampler(template.prototype):
                current = resampled(replace(current, features=values), template)
                return current.features
            transformer = template.with_splits(steps[at].transformer, data, current.rows)
            y = template.recode(current.target.copy())
            return self.run_step(transformer, as_input(values, transformer), y)

        features = self._run(train.features, fit)
        return replace(current, features=features)

    def transform(self, features: RawFeatures) -> Any:
        def apply(at: int, values: Any) -> Any:
            transformer = self._routing.steps[at].transformer
            return self.run_step(transformer, as_input(values, transformer), None)

        return self._run(features, apply)

    def for_saving(self) -> tuple[SavedSteps, set[str]]:
        """With the columns that it reads."""
        dense = [needs_dense(step.transformer) for step in self._routing.steps]
        return SavedSteps(self._routing, dense), set(self._routing.features)

    def _run(self, features: RawFeatures, apply: Apply) -> Any:
        columns = {column.name: column for column in features.data.features}

        def read(names: list[str], named: bool) -> Any:
            return features.read([columns[name] for name in names], named=named)

        return self._routing.run(read, apply)

    def run_step(self, transformer: Any, values: Any, target: Any) -> Any:
        if target is None:
            return transformer.transform(values)
        return transformer.fit_transform(values, target)


def resampled(rows: EncodedRows, sampler: Template) -> EncodedRows:
    made = replace(rows, target=sampler.recode(rows.target)).resampled(sampler.fresh())
    return replace(made, target=sampler.decode(made.target))


def _unchanged() -> Any:
    """What a sampler is to the rows that are predicted."""
    from sklearn.preprocessing import FunctionTransformer

    return FunctionTransformer()
