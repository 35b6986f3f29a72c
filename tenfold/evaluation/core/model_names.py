"""Names for the models that a request leaves unnamed: the class, and what sets each apart."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from tenfold.evaluation.core.grids import combinations
from tenfold.spec.base import Params
from tenfold.spec.models import ModelSpec
from tenfold.spec.names import listing

LONGEST_NAME = 120
FEW_DIFFERENCES = 3
"""Past this many, a name has only those that are needed to tell the models apart."""

Facts = dict[str, str]


def results_of(model: ModelSpec, name: str | None) -> list[tuple[str, Params]]:
    """The name of each result of a model so named, with its combination of the grid."""
    return [
        (_with_facts(str(name), {key: _shown(value) for key, value in chosen.items()}), chosen)
        for chosen in combinations(*model.grids)
    ]


def with_names(models: list[ModelSpec]) -> list[ModelSpec]:
    """Where what differs gives no short name of its own, a model is numbered: `Ridge_2`."""
    if all(model.name for model in models):
        return models
    names, described = _numbered(models), _described(models)
    # Each keeps a claim to its numbered name, so a name cannot pass from one model to another.
    owners = {
        result: at for at, name in enumerate(names) for result, _ in results_of(models[at], name)
    }
    for at, options in described.items():
        for name in options:
            results = [result for result, _ in results_of(models[at], name)]
            is_readable = len(name) <= LONGEST_NAME and name.isprintable()
            if is_readable and all(owners.get(each, at) == at for each in results):
                names[at] = name
                owners |= dict.fromkeys(results, at)
                break
    return [
        model.model_copy(update={"name": name}) for model, name in zip(models, names, strict=True)
    ]


def _numbered(models: Sequence[ModelSpec]) -> list[str]:
    taken, copies, names = {model.name for model in models}, Counter[str | None](), []
    for model in models:
        name = model.name or str(model.estimator)
        while model.name is None and name in taken:
            copies[model.estimator] += 1
            name = f"{model.estimator}_{copies[model.estimator] + 1}"
        taken.add(name)
        names.append(name)
    return names


def _described(models: Sequence[ModelSpec]) -> dict[int, list[str]]:
    """For each unnamed model: names to try, the shortest first."""
    unnamed = {at: model for at, model in enumerate(models) if model.name is None}
    counts = Counter(model.estimator for model in unnamed.values())
    families = defaultdict[str, dict[int, Facts]](dict)
    for at, model in unnamed.items():
        family, facts = _facts(model, opens_pipeline=counts["Pipeline"] > 1)
        families[family][at] = facts
    described = {}
    for family, members in families.items():
        keys = _differences(list(members.values()))
        for at, facts in members.items():
            given = {key: facts[key] for key in keys if key in facts}
            in_grid = {key for grid in models[at].grids for key in grid}
            every = {key: facts.get(key, "default") for key in keys if key not in in_grid}
            described[at] = [_with_facts(family, each) for each in (given, every)]
    return described


def _differences(members: Sequence[Facts]) -> list[str]:
    values = defaultdict[str, list[str]](list)
    for facts in members:
        for key, value in facts.items():
            values[key].append(value)
    keys = [key for key, seen in values.items() if len(seen) < len(members) or len(set(seen)) > 1]
    if len(keys) <= FEW_DIFFERENCES:
        return keys
    needed: list[str] = []
    told_apart = 1
    for key in keys[:LONGEST_NAME]:
        kinds = len({tuple(map(facts.get, [*needed, key])) for facts in members})
        if kinds > told_apart:
            needed, told_apart = [*needed, key], kinds
    return needed


def _facts(model: ModelSpec, opens_pipeline: bool) -> tuple[str, Facts]:
    """What it is named after, and all that the request says of it."""
    family, params = str(model.estimator), model.params
    own_steps = [] if isinstance(model.preprocess, str) else model.preprocess
    steps = [step.to_json() for step in own_steps]
    if opens_pipeline and family == "Pipeline" and (parts := list(_parts(params.get("steps")))):
        *earlier, last = parts
        family, steps = _class_of(last), steps + earlier
        params = _params_of(last) | {key: each for key, each in params.items() if key != "steps"}
    facts = dict(_flattened(params | ({"steps": steps} if steps else {})))
    columns = {f"{step.transformer}.columns": step.columns for step in own_steps}
    columns |= {"features": model.features, "exclude": model.exclude}
    facts |= {key: listing(names).replace(", ", "+") for key, names in columns.items() if names}
    tuned = sorted({key for grid in model.tune_grids for key in grid})
    others = {
        "preprocess": "none" if model.preprocess == "none" else None,
        "resample": [step.to_json() for step in model.resample or ()] or None,
        "threshold": model.threshold,
        "early_stopping": model.early_stopping and model.early_stopping.rounds,
        "tune": "+".join(tuned) or None,
    }
    facts |= _flattened({key: each for key, each in others.items() if each is not None})
    return family, facts


def _flattened(params: Params, prefix: str = "") -> Iterator[tuple[str, str]]:
    """A value that holds estimators is shown as their classes, and their parameters follow."""
    # Sorted, as some programs write a JSON object's keys in another order each time.
    for key, value in json.loads(json.dumps(params, sort_keys=True)).items():
        parts = list(_parts(value))
        yield prefix + key, "+".join(map(_class_of, parts)) or _shown(value)
        for part in parts:
            yield from _flattened(_params_of(part), f"{_class_of(part)}.")


def _parts(value: Any) -> Iterator[Params]:
    """The estimators and transformers that a value holds, however it lists them."""
    if isinstance(value, dict) and _class_of(value):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _parts(each)


def _class_of(part: Params) -> str:
    name = part.get("estimator") or part.get("transformer")
    return name if isinstance(name, str) else ""


def _params_of(part: Params) -> Params:
    return params if isinstance(params := part.get("params"), dict) else {}


def _with_facts(name: str, facts: Facts) -> str:
    shown = ", ".join(f"{key}={value}" for key, value in facts.items())
    return f"{name}({shown})" if facts else name


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
