"""The shape that a part of the request's JSON Schema calls for."""

from collections.abc import Callable
from functools import cache
from typing import Any

from tenfold.evaluation.analyses.registry import ANALYSES
from tenfold.spec.request import JobRequest
from tenfold_service.dashboard.job_form import spelling
from tenfold_service.dashboard.job_form.shapes import Control, Record, Shape, json_box
from tenfold_service.dashboard.job_form.words import HINTS, in_form_words, label_of

Schema = dict[str, Any]
NUMBERS = {"integer": "a whole number", "number": "a number"}
BOUNDS = {
    "minimum": "from",
    "exclusiveMinimum": "above",
    "maximum": "up to",
    "exclusiveMaximum": "below",
}


@cache
def request_schema() -> Schema:
    assert ANALYSES, "importing the registry puts the analyses into the schema"
    return JobRequest.model_json_schema()


def definition(name: str) -> Schema:
    found: Schema = request_schema()["$defs"][name]
    return found


def branches(schema: Schema) -> list[Schema]:
    """Each thing that it may be, other than null."""
    if "$ref" in schema:
        return branches(definition(schema["$ref"].rpartition("/")[2]))
    if union := schema.get("anyOf") or schema.get("oneOf"):
        return [branch for each in union for branch in branches(each)]
    return [] if schema.get("type") == "null" else [schema]


def constants(schema: Schema) -> list[Any]:
    return list(schema.get("enum", [schema["const"]] if "const" in schema else []))


def by_tag(schema: Schema, tag: str) -> dict[str, Schema]:
    """The objects of a union, by the value of the property that tells them apart."""
    objects = [each for each in branches(schema) if "properties" in each]
    return {name: each for each in objects for name in constants(each["properties"][tag])}


def _expected(schema: Schema) -> str:
    if kind := NUMBERS.get(schema.get("type", "")):
        bounds = (
            f"{word} {schema[key]:,g}"
            for key, word in BOUNDS.items()
            if abs(schema.get(key, 1e9)) < 1e6
        )
        return f"{kind} {' and '.join(bounds)}".strip().replace("and up to", "to")
    if examples := schema.get("examples"):
        return f"text such as {examples[0]}"
    return " or ".join(map(str, constants(schema))) or "text"


def _control(schema: Schema) -> Shape:
    kinds, default = branches(schema), schema.get("default")
    types = {each.get("type") for each in kinds}
    if objects := [each for each in kinds if "properties" in each]:
        return record(objects[0], has_tick=True) if len(objects) == 1 else json_box()
    if types == {"boolean"}:
        blank = "Default" if default is None else f"Default: {'yes' if default else 'no'}"
        yes_or_no = {"": {"true": "Yes", "false": "No"}}
        return value_box(choices=yes_or_no, placeholder=blank)
    if all(map(constants, kinds)):
        listed = {spelling.write_value(v): str(v) for each in kinds for v in constants(each)}
        return value_box(choices={"": listed}, placeholder="Default")
    if types == {"string"}:
        return Control(placeholder=default or "")
    if types <= {"string", "boolean", *NUMBERS}:
        return Control(
            parse=spelling.read_number,
            write=spelling.write_value,
            placeholder="" if default is None else str(default),
            expects=f"Give {', or '.join(map(_expected, kinds))}.",
        )
    items = branches(kinds[0].get("items", {})) if types == {"array"} else [{}]
    if all(each.get("type") == "string" for each in items):
        lines = {"has_lines": True, "placeholder": "One a line"}
        return Control(parse=spelling.read_lines, write=spelling.write_lines, **lines)  # type: ignore[arg-type]
    if all(each.get("type") in NUMBERS for each in items):
        expects = f"Give values with commas between them, each {_expected(items[0])}."
        return values_box(placeholder=spelling.write_values(default), expects=expects)
    return json_box()


def value_box(**described: Any) -> Control:
    return Control(parse=spelling.read_value, write=spelling.write_value, **described)


def values_box(**described: Any) -> Control:
    return Control(parse=spelling.read_values, write=spelling.write_values, **described)


def described(schema: Schema) -> str:
    text = schema.get("description") or branches(schema)[0].get("description", "")
    return in_form_words(" ".join(text.split()))


def record(
    schema: Schema,
    special: dict[str, Shape | None] | None = None,
    applies: Callable[[str], bool] = lambda _: True,
    has_tick: bool = False,
) -> Record:
    """A shape for every property. `special` gives better ones, and leaves out those set to None."""
    properties = {}
    for key, each in schema.get("properties", {}).items():
        if shape := (special[key] if special and key in special else _control(each)):
            shape.label = shape.label or label_of(key)
            shape.hint = shape.hint or HINTS.get(key) or described(each)
            shape.applies = applies(key)
            properties[key] = shape
    return Record(properties=properties, has_tick=has_tick)
