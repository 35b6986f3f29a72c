"""A request's values as a person types them. Whatever is written here reads back the same."""

import json
import math
import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

PYTHON_WORDS = {"True": True, "False": False, "None": None}
# With a leading zero, such as a postcode's, digits are text.
NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
QUOTED_OR_MARK = re.compile(r'"(?:[^"\\]|\\.)*"?|[\[\]{}(),]')
TUPLE = re.compile(r"\(([-+.0-9, ]*)\)")


def printable_json(value: Any, indent: int | None = None) -> str:
    """What cannot be seen is escaped, as a browser, a shell or a clipboard may change it."""
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    return "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)


def read_json(text: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise ValueError(f"This is read as JSON, and is not complete: {error}.") from None


def write_text(text: str) -> str:
    """In JSON's quotes if a field would change it, as it does a line break or an outer space."""
    is_plain = text and text.isprintable() and text == text.strip() and text[0] != '"'
    return text if is_plain else printable_json(text)


def read_text(typed: str) -> str:
    if typed.startswith('"'):
        with suppress(ValueError):
            return str(read_json(typed))
    return typed


def read_value(typed: str) -> Any:
    """JSON; a number, a constant or a tuple of numbers as Python writes it; or else a word."""
    if typed in PYTHON_WORDS:
        return PYTHON_WORDS[typed]
    if NUMBER.fullmatch(typed):
        if math.isinf(float(typed)):
            raise ValueError("This number is too large.")
        return int(typed) if typed.lstrip("+-").isdecimal() else float(typed)
    if numbers := TUPLE.fullmatch(typed):
        return read_values(numbers[1])
    if typed in ("true", "false", "null") or typed.startswith(('"', "[", "{")):
        return read_json(typed)
    return typed[1:-1] if re.fullmatch("'[^']*'", typed) else typed


def write_value(value: Any) -> str:
    is_word = isinstance(value, str) and re.fullmatch(r"[^\W\d][\w .:/+-]*(?<! )", value)
    return value if is_word and read_value(value) == value else printable_json(value)


def read_number(typed: str) -> Any:
    """As `read_value`, but 20% is 0.2."""
    number = typed.removesuffix("%").strip()
    return (
        float(number) / 100 if number != typed and NUMBER.fullmatch(number) else read_value(typed)
    )


def read_values(typed: str) -> Any:
    """Values with commas between them, or a distribution such as `uniform(0, 1)`."""
    if call := re.fullmatch(r"(\w+)\(([^()]*)\)", typed):
        return {call[1]: read_values(call[2])}
    depth, start, parts, commas = 0, 0, [], []
    for mark in QUOTED_OR_MARK.finditer(typed):
        depth += (mark[0] in "[{(") - (mark[0] in "]})")
        if mark[0] == "," and not depth:
            parts.append(typed[start : mark.start()])
            start = mark.end()
            commas.append(typed[max(start - 2, 0) : start + 1])
    if any(re.fullmatch("[0-9],[0-9]", each) for each in commas) and ", " in "|".join(commas):
        raise ValueError("Write numbers as 1500 or 0.5, with a comma and a space between them.")
    return [read_value(part.strip()) for part in (*parts, typed[start:]) if part.strip()]


def write_values(values: Any) -> str:
    if isinstance(values, dict):
        return "".join(f"{name}({write_values(ends)})" for name, ends in values.items())
    return ", ".join(map(write_value, values)) if isinstance(values, list) else ""


def read_lines(typed: str) -> list[str]:
    return [read_text(line.strip()) for line in typed.split("\n") if line.strip()]


def write_lines(texts: list[str]) -> str:
    return "\n".join(map(write_text, texts))
