"""One form for a model: a Pipeline is taken apart into preprocessing steps and an estimator.

The plain `Learner` makes the same numbers, and the same errors, from either form.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate, own_data
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.errors import warn_on_error
from tenfold.evaluation.engines.base import Batch, Engine, Failure, ModelGroup, RunContext
from tenfold.evaluation.engines.common_steps import joined_by_first_step, sharing_steps
from tenfold.evaluation.engines.shortcuts.matched_preprocessing import is_always_dense
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.build import build_estimator, build_transformer, parameters_of
from tenfold.evaluation.estimators.guards import IGNORED
from tenfold.evaluation.estimators.nesting import is_a, library_of, needs_dense, reads_names, walk
from tenfold.evaluation.estimators.registry import BUILT_IN, Kind, plugins
from tenfold.evaluation.estimators.sklearn_compat import gives_frames
from tenfold.evaluation.estimators.template import Template
from tenfold.evaluation.preprocessing.pipeline import Preprocess
from tenfold.spec.base import Params
from tenfold.spec.models import ModelSpec, Step
from tenfold.spec.problem import TenfoldError

_SAME_IN_EITHER_FORM = {
    *("estimator", "params", "name", "preprocess", "features", "exclude", "threshold")
}


class InOneForm(Engine):
    """Hands an engine its models taken apart, and reports on them as they were written."""

    def __init__(self, engine: Engine) -> None:
        self.name, self._engine = engine.name, engine

    def plan(self, context: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        written = _by_stand_in(context, candidates)
        return [
            replace(group, candidates=[written[each] for each in group.candidates])
            for group in joined_by_first_step(context, self._engine.plan(context, [*written]))
        ]

    def run(
        self, context: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch | Failure]:
        written = _by_stand_in(context, candidates)
        for answer in self._engine.run(*sharing_steps(context, [*written]), folds):
            candidate = written[answer.candidate]
            if candidate is not answer.candidate and isinstance(answer, Failure):
                # Of two faults, a Pipeline may meet the other first.
                whole = next(self._engine.run(context, [candidate], np.array([answer.fold])), None)
                answer = whole if isinstance(whole, Failure) else answer
            yield answer if candidate is answer.candidate else replace(answer, candidate=candidate)


def _by_stand_in(
    context: RunContext, candidates: Sequence[Candidate]
) -> dict[Candidate, Candidate]:
    def stand_in(candidate: Candidate) -> Candidate:
        # A collector may save the model, which must stay as it was written.
        spec = candidate.spec if context.collect else taken_apart(candidate.spec, context.data)
        return candidate if spec is candidate.spec else replace(candidate, spec=spec)

    return {stand_in(each): each for each in candidates}


def taken_apart(spec: ModelSpec, data: Data) -> ModelSpec:
    """The model itself, if it is no Pipeline or if another form could change a number."""
    if spec.estimator != "Pipeline" or spec.preprocess == "auto":
        return spec
    key = (taken_apart, repr(spec))
    if key not in data.memo:
        data.memo[key] = None
        # The refit reports a model that cannot be built.
        with warn_on_error("Taking a Pipeline apart"), suppress(TenfoldError):
            data.memo[key] = _taken_apart(spec, own_data(spec, data))
    return data.memo[key] or spec


class _Part(NamedTuple):
    name: str
    params: Params
    built: Any

    def in_pipeline(self) -> "_Part":
        step = ["only", {"estimator": self.name, "params": self.params}]
        return _Part("Pipeline", {"steps": [step]}, self.built)


def _taken_apart(spec: ModelSpec, data: Data) -> ModelSpec | None:
    if not spec.model_dump(exclude_defaults=True).keys() <= _SAME_IN_EITHER_FORM:
        return None
    pipeline = build_estimator(spec)
    parts = [*_flattened(_Part("Pipeline", spec.params, pipeline))]
    if not parts or parts[0].built is pipeline or not _can_stand_alone(parts, pipeline, data):
        return None
    steps = [] if isinstance(spec.preprocess, str) else [*spec.preprocess]
    for part in parts:
        # Unlike a Pipeline, a step makes a matrix dense for what needs that, and a column into
        # documents.
        could_raise = steps and needs_dense(part.built) and not is_dense(steps, data)
        if could_raise or is_a(part.built, *traits.VECTORIZERS):
            part = part.in_pipeline()
        steps.append(Step(transformer=part.name, params=part.params))
    *steps, last = steps
    changes = {"estimator": last.transformer, "params": last.params, "preprocess": steps or "none"}
    return spec.model_copy(update=changes)


def _flattened(whole: _Part) -> Iterator[_Part]:
    """The steps of a Pipeline and of those in it, each with its own `step__parameter`s."""
    settings = {key: value for key, value in whole.params.items() if key not in {"steps", *IGNORED}}
    if not is_a(whole.built, "Pipeline"):
        yield whole
        return
    sent, parts = whole.params["steps"], []
    listed = sent.values() if isinstance(sent, dict) else sent
    for (name, built), item in zip(whole.built.steps, listed, strict=True):
        item = settings.pop(name, item[1] if isinstance(item, list) else item)
        if not hasattr(built, "fit"):
            continue
        own, prefix = item.get("params", {}), f"{name}__"
        given = {
            key.removeprefix(prefix): settings.pop(key)
            for key in [*settings]
            if key.startswith(prefix)
        }
        if given and not own.keys() <= {"set_output", *parameters_of(type(built))}:
            yield whole  # Merged, nested settings might be applied in another order.
            return
        parts.append(_Part(item.get("estimator") or item["transformer"], own | given, built))
    if any(value is not None for value in settings.values()):
        yield whole  # They are the Pipeline's own.
        return
    for part in parts:
        yield from _flattened(part)


def _can_stand_alone(parts: Sequence[_Part], pipeline: Any, data: Data) -> bool:
    *transformers, last = parts
    # These choose a DataFrame, and the class codes, once for a Pipeline but anew for each step.
    template = Template(pipeline, data, seed=0)
    # Others are shielded from the names in a DataFrame, and only where no step makes one.
    is_plain_sklearn = all(library_of(type(part)) == "sklearn" for part, _ in walk(last.built))
    return (
        reads_names(parts[0].built) == reads_names(pipeline)
        and not (template.swaps_classes or template.first_code)
        and _is_offered("estimator", last.name)
        and all(_is_offered("transformer", each.name) for each in transformers)
        and all(hasattr(each.built, "fit_transform") for each in transformers)
        and not any(hasattr(part, "fit_resample") for part, _ in walk(pipeline))
        and (is_plain_sklearn or not any(gives_frames(part) for part, _ in walk(pipeline)))
    )


def _is_offered(kind: Kind, name: str) -> bool:
    return name in BUILT_IN[kind] or name in plugins(kind)


def is_dense(preprocess: Preprocess, data: Data) -> bool:
    """Whether it is known, without a fit, that no fold gets a sparse matrix."""
    steps = [] if isinstance(preprocess, str) else preprocess
    doubtful = [at for at, step in enumerate(steps) if _may_give_sparse(build_transformer(step))]
    return not doubtful or is_always_dense(steps[: doubtful[-1] + 1], data)


def _may_give_sparse(transformer: Any) -> bool:
    return any(
        library_of(type(part)) == "plugin"
        or is_a(part, *traits.MAY_GIVE_SPARSE)
        or getattr(part, "sparse_output", False)
        or getattr(part, "sparse", None) is True
        for part, path in walk(transformer)
        if not any(getattr(owner, "sparse_threshold", None) == 0 for owner, _ in path)
    )
