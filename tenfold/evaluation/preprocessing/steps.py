"""Explicit preprocessing steps: scikit-learn's transformers, each fitted on its columns."""

from collections.abc import Sequence
from typing import Any

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.build import build_transformer
from tenfold.evaluation.estimators.nesting import is_a, needs_dense, reads_names
from tenfold.evaluation.estimators.template import Template
from tenfold.evaluation.preprocessing.inputs import RawFeatures, TrainSet, as_input
from tenfold.spec.models import Step
from tenfold_client.model.routing import SPARSE_BELOW_DENSITY as SPARSE_BELOW_DENSITY
from tenfold_client.model.routing import RoutedStep, Routing, SavedSteps


class Steps:
    def __init__(self, steps: Sequence[Step], data: Data, seed: int, *, named: bool) -> None:
        self._named = named
        self._templates = [Template(build_transformer(step), data, seed) for step in steps]
        self._routes = [
            (step.columns, reads_names(each.prototype), is_a(each.prototype, *traits.VECTORIZERS))
            for step, each in zip(steps, self._templates, strict=True)
        ]

    def fit_transform(self, train: TrainSet) -> Any:
        data, rows = train.features.data, train.features.rows
        steps = [
            RoutedStep(template.for_rows(data, rows), *route)
            for template, route in zip(self._templates, self._routes, strict=True)
        ]
        self._routing = Routing([each.name for each in data.features], steps, self._named)
        return self._run(train.features, train.target)

    def transform(self, features: RawFeatures) -> Any:
        return self._run(features, None)

    def for_saving(self) -> tuple[SavedSteps, set[str]]:
        """With the columns that it reads."""
        dense = [needs_dense(step.transformer) for step in self._routing.steps]
        return SavedSteps(self._routing, dense), set(self._routing.features)

    def _run(self, features: RawFeatures, target: Any) -> Any:
        """With a target, each step is fitted first."""
        columns = {column.name: column for column in features.data.features}

        def read(names: list[str], named: bool) -> Any:
            return features.read([columns[name] for name in names], named=named)

        def apply(at: int, values: Any) -> Any:
            transformer = self._routing.steps[at].transformer
            y = None if target is None else self._templates[at].recode(target.copy())
            return self.run_step(transformer, as_input(values, transformer), y)

        return self._routing.run(read, apply)

    def run_step(self, transformer: Any, values: Any, target: Any) -> Any:
        if target is None:
            return transformer.transform(values)
        return transformer.fit_transform(values, target)
