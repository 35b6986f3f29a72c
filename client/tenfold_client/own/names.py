"""Names for the models that are fitted here, as the service names those that it is sent."""

import json
from collections.abc import Iterator
from typing import Any

from tenfold_client.documents import Json
from tenfold_client.request.options import Unsendable

LONGEST_NAME = 120


def names_of(models: list[Any]) -> list[str]:
    """Unnamed ones of a class go by what differs or, where no short name shows that, by number."""
    specs = [each.spec if isinstance(each, Unsendable) else each for each in models]
    names = list(_numbered(specs))
    facts = {
        at: _facts(each.spec)
        for at, each in enumerate(models)
        if isinstance(each, Unsendable) and not each.spec.get("name")
    }
    for at, own in facts.items():
        stem = _stem(specs[at])
        kin = [theirs for other, theirs in facts.items() if _stem(specs[other]) == stem]
        if any(each.get("grid") for each in specs if _stem(each) == stem):
            continue  # Its results would have the same kind of name.
        differing = [k for k, v in own.items() if v and any(each.get(k, v) != v for each in kin)]
        name = f"{stem}({', '.join(f'{key}={own[key]}' for key in differing)})"
        if differing and len(name) <= LONGEST_NAME and name.isprintable() and name not in names:
            names[at] = name
    return names


def _stem(spec: Json) -> str:
    estimator = spec.get("estimator")
    return estimator if isinstance(estimator, str) else type(estimator).__name__


def _numbered(specs: list[Json]) -> Iterator[str]:
    """In the order given, wherever each runs."""
    taken = {spec.get("name") for spec in specs}
    for spec in specs:
        name, copy = spec.get("name") or _stem(spec), 1
        while not spec.get("name") and name in taken:
            copy += 1
            name = f"{_stem(spec)}_{copy}"
        taken.add(name)
        yield name


def _facts(spec: Json) -> dict[str, str]:
    """Plain values only: another's text may hold its address, which changes from run to run."""
    estimator = spec["estimator"]
    params = estimator.get_params() if hasattr(estimator, "get_params") else {}
    params = {**params, **spec.get("params", {})}
    params["threshold"] = spec.get("threshold", params.get("threshold", ""))
    facts = {
        key: value if isinstance(value, str) else json.dumps(value)
        for key, value in params.items()
        if value is None or isinstance(value, str | int | float)
    }
    for key in ("features", "exclude"):
        columns = spec.get(key) or ""
        facts[key] = columns if isinstance(columns, str) else "+".join(map(str, columns))
    return facts
