"""Reading a request from JSON or YAML."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import yaml

from tenfold_service.cli.exits import WRONG_USAGE, exit_with

WHOLE = r"[-+]?(0|[1-9][0-9]*)"
PLAIN_FORMS = {
    "null": r"~|null|Null|NULL|None|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": WHOLE,
    "float": rf"({WHOLE}(\.[0-9]*)?|[-+]?\.[0-9]+)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class JsonLikeLoader(yaml.SafeLoader):
    """Plain values mean what they would in JSON.

    PyYAML's own rules make `1e-3` text, `no` false, `010` eight and `2024-01-31` a date.
    """

    yaml_implicit_resolvers = {
        None: [
            (f"tag:yaml.org,2002:{kind}", re.compile(rf"({form})\Z"))
            for kind, form in PLAIN_FORMS.items()
        ]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        _refuse_repeats(str(key.value) for key, _ in node.value)
        return super().construct_mapping(node, deep)


def _refuse_repeats(keys: Iterable[str]) -> None:
    for key, count in Counter(keys).items():
        if count > 1:
            raise ValueError(f"the key {key!r} is given {count} times in one place")


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _refuse_repeats(key for key, _ in pairs)
    return dict(pairs)


def parse_value(text: str, option: str) -> Any:
    try:
        return yaml.load(text, JsonLikeLoader)
    except (yaml.YAMLError, ValueError, RecursionError):
        exit_with(f"{option}: cannot read the value {text!r}. Write it as JSON.", WRONG_USAGE)


def read_job_file(path: Path) -> dict[str, Any]:
    """With its shorthand written out, so that options can change any part."""
    from tenfold.spec.cv import in_full
    from tenfold.spec.request import model_in_full

    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".json":
                request = json.load(file, object_pairs_hook=_json_object)
            else:
                request = yaml.load(file, JsonLikeLoader)
    except OSError as error:
        exit_with(f"Cannot read {str(path)!r}: {error.strerror}.", WRONG_USAGE)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        exit_with(f"Cannot read {str(path)!r}: {' '.join(str(error).split())}.", WRONG_USAGE)
    if not isinstance(request, dict):
        exit_with(f"{str(path)!r} must hold a request, with fields such as dataset.", WRONG_USAGE)
    if "cv" in request:
        request["cv"] = in_full(request["cv"])
    if isinstance(request.get("models"), list):
        request["models"] = list(map(model_in_full, request["models"]))
    return request
