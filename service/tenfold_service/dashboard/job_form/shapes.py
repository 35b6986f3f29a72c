"""The kinds of field. Each turns a part of a request into entries, and entries back into it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tenfold.spec.problem import pointer_to
from tenfold_service.dashboard.job_form import spelling
from tenfold_service.dashboard.job_form.fields import BLANK, Choices, Entries, Field, Kind

Filled = Iterator[tuple[str, str]]
MOST_ROWS = 40
"""A longer list is shown as JSON."""


@dataclass(kw_only=True)
class Shape(ABC):
    label: str = ""
    hint: str = ""
    applies: bool = True
    """One that does not is drawn only while it holds something, so nothing is in force unseen."""
    is_folded: bool = False

    @abstractmethod
    def fill(self, name: str, value: Any) -> Filled:
        """As much of the value as this shape can hold."""

    @abstractmethod
    def read(self, entries: Entries, name: str, pointer: str) -> Field: ...

    def _field(self, kind: Kind, name: str, pointer: str, **rest: Any) -> Field:
        return Field(
            kind, name, pointer, self.label, hint=self.hint, is_folded=self.is_folded, **rest
        )


@dataclass(kw_only=True)
class Control(Shape):
    """A box to type in or, with `choices`, a list to choose from."""

    parse: Callable[[str], Any] = spelling.read_text
    write: Callable[[Any], str] = spelling.write_text
    has_lines: bool = False
    placeholder: str = ""
    expects: str = ""
    choices: Choices = field(default_factory=dict)
    suggestions: list[str] | Literal["columns"] = field(default_factory=list)
    unsuited: Mapping[str, str] = field(default_factory=dict)
    """Choices that are withheld, each with the reason."""

    def fill(self, name: str, value: Any) -> Filled:
        yield name, self.write(value)

    def read(self, entries: Entries, name: str, pointer: str) -> Field:
        text, choices = "".join(entries.take(name)[:1]), self.choices
        if choices and text and not any(text in each for each in choices.values()):
            choices = {"Chosen before": {text: text}, **choices}
        kind: Kind = "select" if choices else "lines" if self.has_lines else "text"
        drawn = self._field(kind, name, pointer, text=text, choices=choices, expects=self.expects)
        drawn.placeholder, drawn.suggestions = self.placeholder, self.suggestions
        drawn.error = self.unsuited.get(text, "")
        try:
            drawn.value = self.parse(text) if text else BLANK
        except ValueError as error:
            drawn.fault = str(error)
        return drawn


def json_box(**described: Any) -> Control:
    def write(value: Any) -> str:
        return spelling.printable_json(value, indent=2)

    return Control(parse=spelling.read_json, write=write, has_lines=True, **described)


def _values(fields: list[Field]) -> list[Any]:
    return [each.value for each in fields if each.value is not BLANK]


@dataclass(kw_only=True)
class Ticks(Shape):
    """Names, each with a box of its own. The page draws the boxes."""

    def fill(self, name: str, value: list[str]) -> Filled:
        return ((name, spelling.write_text(each)) for each in value)

    def read(self, entries: Entries, name: str, pointer: str) -> Field:
        ticked = [spelling.read_text(each) for each in entries.take(name)]
        return self._field("ticks", name, pointer, value=ticked or BLANK)


@dataclass(kw_only=True)
class Record(Shape):
    """An object. A value that its property's shape would change is shown as JSON instead."""

    properties: dict[str, Shape]
    has_tick: bool = False
    """Whether it is asked for by a tick, since it means something even when empty."""

    def fill(self, name: str, value: Any) -> Filled:
        if not isinstance(value, dict):
            return
        if self.has_tick:
            yield name, "on"
        for key, each in value.items():
            if shape := self.properties.get(key):
                filled = list(shape.fill(f"{name}/{key}", each))
                kept = shape.read(Entries(filled), f"{name}/{key}", "").value
                if kept is not BLANK and _are_same(kept, each):
                    yield from filled
                else:
                    yield from json_box().fill(f"{name}/{key}.json", each)

    def read(self, entries: Entries, name: str, pointer: str) -> Field:
        if self.has_tick and not entries.take(name):
            return self._field("tick", name, pointer)
        children = []
        for key, shape in self.properties.items():
            below = f"{name}/{key}"
            if entries.peek(f"{below}.json"):
                hint = "Kept as JSON, since the form's fields cannot hold it."
                below, shape = f"{below}.json", json_box(label=shape.label, hint=hint)
            child = shape.read(entries, below, f"{pointer}/{key}")
            if shape.applies or child.is_filled:
                children.append(child)
        value = {each.key: each.value for each in children if each.value is not BLANK}
        if self.has_tick:
            return self._field("tick", name, pointer, children=children, value=value, text="on")
        return self._field("group", name, pointer, children=children, value=value or BLANK)


def _are_same(one: Any, other: Any) -> bool:
    """As JSON, where 1, 1.0 and true differ."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


@dataclass(kw_only=True)
class Variant(Shape):
    """An object whose other properties depend on one of them, the `tag`."""

    tag: str
    picker: Control
    options: Callable[[str], Record]
    default: str = ""
    """The tag that a blank picker stands for."""
    may_be_bare: bool = False
    """Whether, with no options, the tag alone stands for the object."""

    def fill(self, name: str, value: Any) -> Filled:
        options = dict(value) if isinstance(value, dict) else {self.tag: value}
        if (tag := options.pop(self.tag, "")) and (tag != self.default or not options):
            yield from self.picker.fill(f"{name}/{self.tag}", tag)
        yield from self.options(tag or self.default).fill(name, options)

    def read(self, entries: Entries, name: str, pointer: str) -> Field:
        picker = self.picker.read(entries, f"{name}/{self.tag}", f"{pointer}/{self.tag}")
        drawn = self._field("row", name, pointer, children=[picker])
        tag = picker.value if picker.text else self.default
        if tag or entries.has_below(name):
            record = self.options(tag)
            options = record.read(entries, name, pointer)
            picker.hint = record.hint or picker.hint
            drawn.children += options.children
            if options.value is not BLANK:
                drawn.value = ({self.tag: tag} if tag else {}) | options.value
            elif picker.text:
                drawn.value = tag if self.may_be_bare and not record.properties else {self.tag: tag}
        return drawn


def _row_names(entries: Entries, name: str) -> list[str]:
    """With a blank row at the end, which is how one is added."""
    numbers = entries.rows(name)
    return [f"{name}/{number}" for number in (*numbers, max(numbers, default=-1) + 1)]


@dataclass(kw_only=True)
class Rows(Shape):
    item: Shape
    may_be_single: bool = False
    """Whether a list of one is written as its item."""
    later_label: str = ""

    def fill(self, name: str, value: Any) -> Filled:
        items = value if isinstance(value, list) else [value]
        for number, each in enumerate(items[:MOST_ROWS]):
            yield from self.item.fill(f"{name}/{number}", each)

    def read(self, entries: Entries, name: str, pointer: str) -> Field:
        names, rows, values = _row_names(entries, name), list[Field](), list[Any]()
        is_single = self.may_be_single and len(names) == 2
        for row_name in names:
            at = pointer if is_single and not rows else f"{pointer}/{len(values)}"
            rows.append(row := self.item.read(entries, row_name, at))
            row.is_removable = row_name != names[-1] and row.kind == "row"
            row.label = self.later_label if rows[1:] else ""
            values += _values([row])
        value = values[0] if self.may_be_single and len(values) == 1 else values or BLANK
        return self._field("list", name, pointer, children=rows, value=value)


@dataclass(kw_only=True)
class Pairs(Shape):
    """An object with keys of the user's choosing."""

    key: Control
    value: Control
    placeholders: Mapping[str, str] = field(default_factory=dict)
    """For the value, by its key."""

    def fill(self, name: str, value: Any) -> Filled:
        for number, (key, each) in enumerate(list(value.items())[:MOST_ROWS]):
            yield from self.key.fill(f"{name}/{number}/key", key)
            yield from self.value.fill(f"{name}/{number}/value", each)

    def read(self, entries: Entries, name: str, pointer: str) -> Field:
        pairs, values = [], {}
        for row in _row_names(entries, name):
            at = pointer_to(pointer, spelling.read_text(entries.peek(f"{row}/key")))
            key = self.key.read(entries, f"{row}/key", at)
            placeholder = self.placeholders.get(key.text, self.value.placeholder)
            value = replace(self.value, placeholder=placeholder).read(entries, f"{row}/value", at)
            if bool(key.text) != bool(value.text):
                (value if key.text else key).fault = "Fill this in, or remove its row."
            elif key.value in values:
                key.fault = f"{key.text} is given twice. Remove one."
            elif value.value is not BLANK:
                values[key.value] = value.value
            pair = Field("pair", row, at, key.text, children=[key, value])
            pair.is_removable = pair.is_filled
            pairs.append(pair)
        return self._field("list", name, pointer, children=pairs, value=values or BLANK)


@dataclass(kw_only=True)
class WordOrRows(Shape):
    """One of a few words, or else a list."""

    picker: Control
    rows: Rows
    LIST = "list"

    def fill(self, name: str, value: Any) -> Filled:
        yield name, self.LIST if isinstance(value, list) else value
        if isinstance(value, list):
            yield from self.rows.fill(f"{name}/list", value)

    def read(self, entries: Entries, name: str, pointer: str) -> Field:
        picker = replace(self.picker, label=self.label).read(entries, name, pointer)
        drawn = self._field("row", name, pointer, children=[picker], value=picker.value)
        if picker.text == self.LIST:
            drawn.children.append(rows := self.rows.read(entries, f"{name}/list", pointer))
            drawn.value = [] if rows.value is BLANK else rows.value
        return drawn
