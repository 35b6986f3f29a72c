"""Explicit steps with less overhead. Models that begin with the same steps share their fit."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.engines.quick.composites import Transform, fit_quickly
from tenfold.evaluation.engines.quick.drafts import Unread, finished
from tenfold.evaluation.engines.quick.transformers import is_finite_matrix, standardize
from tenfold.evaluation.engines.quick.vectorizers import QuickVectorizer, is_plain_vectorizer
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.build import build_transformer
from tenfold.evaluation.estimators.nesting import is_a, needs_dense, reads_names
from tenfold.evaluation.estimators.template import Template
from tenfold.evaluation.preprocessing.inputs import RawFeatures, TrainSet
from tenfold.evaluation.preprocessing.steps import Steps
from tenfold.spec.models import Step

Chain = tuple[str, ...]
"""Stands for some steps: one text for each stage."""


def chain_of(steps: Sequence[Step]) -> Chain:
    routed = _routed_count(steps)
    stages = [steps[:routed]] if routed else []
    return tuple(map(repr, [*stages, *steps[routed:]]))


def _routed_count(steps: Sequence[Step]) -> int:
    """The leading steps that make one stage, because columns are routed among them."""
    routed = (bool(step.columns) or step.transformer in traits.VECTORIZERS for step in steps)
    return max((at + 1 for at, is_routed in enumerate(routed) if is_routed), default=0)


class _Fitted(NamedTuple):
    """The first stages of a chain."""

    values: Any
    transforms: tuple[Transform, ...] = ()
    warned: tuple[warnings.WarningMessage, ...] = ()


class SharedSteps:
    """Holds fitted stages where chains part, for one training set and one chain at a time."""

    def __init__(self, chains: Iterable[Chain]) -> None:
        distinct = set(chains)
        users = Counter(each[:end] for each in distinct for end in range(1, len(each) + 1))
        self.forks = {
            each[:end]
            for each in distinct
            for end in range(1, len(each))
            if users[each[:end]] > users[each[: end + 1]]
        }
        self._source: Unread | None = None
        self._held: dict[Chain, _Fitted] = {}

    def longest(self, chain: Chain, source: Unread) -> _Fitted | None:
        last, self._source, train = self._source, source, source.features
        is_same = (
            last is not None
            and last.named == source.named  # Columns that pass through keep their container.
            and last.features.data is train.data
            and np.array_equal(last.features.rows, train.rows)
        )
        self._held = {
            start: fitted
            for start, fitted in self._held.items()
            if is_same and start == chain[: len(start)]
        }
        return self._held[max(self._held, key=len)] if self._held else None

    def offer(self, start: Chain, fitted: _Fitted) -> _Fitted:
        if start in self.forks:
            fitted = self._held[start] = fitted._replace(values=finished(fitted.values))
        return fitted


class QuickSteps:
    """What `Steps` gives. On a fold where anything is amiss, `Steps` itself runs, and may raise."""

    def __init__(self, steps: Sequence[Step], data: Data, seed: int, *, named: bool) -> None:
        self.shared = SharedSteps([])
        self._plain, self._chain = Steps(steps, data, seed, named=named), chain_of(steps)
        routed = _routed_count(steps)
        templates = [Template(build_transformer(step), data, seed) for step in steps[routed:]]
        self._named = reads_names(templates[0].prototype) if templates else named
        head = [_RoutedSteps(steps[:routed], data, seed, named=self._named)] if routed else []
        self._stages: list[Steps | Template] = [*head, *templates]

    def fit_transform(self, train: TrainSet) -> Any:
        self._train = train
        self._transforms: Sequence[Transform] | None = None
        self._fitted_plain: Steps | None = None
        try:
            fitted = self._fit(train)
        except MemoryError:
            raise
        except Exception:
            self._fitted_plain = copy(self._plain)
            return self._fitted_plain.fit_transform(train)
        for each in fitted.warned:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
        self._transforms = fitted.transforms
        return finished(fitted.values)

    def transform(self, features: RawFeatures) -> Any:
        if self._transforms is not None:
            try:
                values = self._unread(features)
                for transform in self._transforms:
                    values = transform(values)
                return finished(values)
            except MemoryError:
                raise
            except Exception:
                if self._fitted_plain is None:
                    self._fitted_plain = copy(self._plain)
                    self._fitted_plain.fit_transform(self._train)
        assert self._fitted_plain is not None
        return self._fitted_plain.transform(features)

    def _unread(self, features: RawFeatures) -> Any:
        return Unread(features, features.data.features, self._named)

    def _fit(self, train: TrainSet) -> _Fitted:
        source = self._unread(train.features)
        held = self.shared.longest(self._chain, source) if self.shared.forks else None
        fitted = held or _Fitted(source)
        for at in range(len(fitted.transforms), len(self._stages)):
            with warnings.catch_warnings(record=True) as caught:
                values, transform = _fit_stage(self._stages[at], fitted.values, train)
            fitted = _Fitted(values, (*fitted.transforms, transform), (*fitted.warned, *caught))
            fitted = self.shared.offer(self._chain[: at + 1], fitted)
        return fitted


def _fit_stage(stage: Steps | Template, values: Any, train: TrainSet) -> tuple[Any, Transform]:
    if isinstance(stage, Steps):
        routed = copy(stage)
        return routed.fit_transform(train), lambda unread: routed.transform(unread.features)
    transformer = stage.for_rows(train.features.data, train.features.rows)

    def given(some: Any) -> Any:
        return some.toarray() if sparse.issparse(some) and needs_dense(transformer) else some

    values, transform = fit_quickly(transformer, given(values), stage.recode(train.target))
    return values, lambda other: transform(given(other))


class _RoutedSteps(Steps):
    def fit_transform(self, train: TrainSet) -> Any:
        self._data, self._vectorizers = train.features.data, dict[Any, QuickVectorizer]()
        return super().fit_transform(train)

    def run_step(self, transformer: Any, values: Any, target: Any) -> Any:
        if is_plain_vectorizer(transformer):
            if target is None:
                return self._vectorizers[transformer].transform(values)
            self._vectorizers[transformer] = QuickVectorizer(transformer, self._data)
            return self._vectorizers[transformer].fit_transform(values)
        scales = (
            is_a(transformer, "StandardScaler") and transformer.with_mean and transformer.with_std
        )
        if not (scales and is_finite_matrix(values) and values.flags.owndata):
            return super().run_step(transformer, values, target)
        if target is None:
            values -= transformer.mean_
            values /= transformer.scale_
        else:
            transformer.mean_, transformer.scale_ = standardize(values)
            transformer.n_features_in_ = values.shape[1]
        return values
