"""How values are written for people. Each is a filter in the templates."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup

from tenfold_service.wording import counted, p_value_text

ABSENT = "\N{EN DASH}"


def number(value: float | None) -> str:
    """At least three significant digits, and the same decimals for scores of like size."""
    if value is None:
        return ABSENT
    size = abs(value)
    if size >= 1e9 or 0 < size < 0.01:
        text = f"{value:#.3g}"
    else:
        text = f"{value:,.{4 if size < 10 else 2 if size < 10_000 else 0}f}"
    return text.replace("-", "\N{MINUS SIGN}")


def count(value: float) -> str:
    """Weighted counts need not be whole."""
    return f"{value:,.0f}" if value == round(value) else number(value)


def p_value(value: float | None) -> str:
    return ABSENT if value is None else p_value_text(value, "< ")


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else "1.0 s"
    for unit, size in (("h", 3600), ("min", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.1f} s"


def moment(value: datetime) -> str:
    return f"{value.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def words(code: str) -> str:
    return code.replace("_", " ").capitalize()


def breakable(name: str) -> Markup:
    """Lets a long name wrap between its words. `join` escapes the parts."""
    return Markup("<wbr>").join(re.split(r"(?<=[a-z])(?=[A-Z(])", name))


def file_name(source: str) -> str:
    """The end of a path or a URL, less its query, which may hold a signature."""
    path = source.partition("?")[0] if "://" in source else source
    return path.rstrip("/").rpartition("/")[2]


def as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False)


FILTERS: list[Callable[..., str]] = [
    number,
    count,
    counted,
    p_value,
    duration,
    moment,
    words,
    breakable,
    file_name,
    as_json,
]
