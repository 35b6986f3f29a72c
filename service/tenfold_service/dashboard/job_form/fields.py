"""What a browser sent, and the fields that are drawn from it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from tenfold.spec.problem import TenfoldError

BLANK: Any = object()
"""The value of a field that adds nothing to the request."""
MOST_FIELDS = 20_000
Choices = dict[str, dict[str, str]]
"""Under each heading, a label for each value."""
Kind = Literal["text", "lines", "select", "tick", "ticks", "group", "list", "row", "pair"]


class Entries:
    """The text in each field that is not blank. A field's name is a path, such as `/cv/p`."""

    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._below: defaultdict[str, set[str]] = defaultdict(set)
        self._taken: set[str] = set()
        for name, text in entries:
            if name.startswith("/") and len(name) < 200 and text.strip():
                self._texts[name].append(text.strip())
                while name:
                    name, _, last = name.rpartition("/")
                    self._below[name].add(last)

    def peek(self, name: str) -> str:
        return self._texts.get(name, [""])[0]

    def take(self, name: str) -> list[str]:
        self._taken.add(name)
        if len(self._taken) > MOST_FIELDS:
            detail = f"The form has more than the limit of {MOST_FIELDS:,} fields."
            raise TenfoldError("too_many_values", detail)
        return self._texts.get(name, [])

    def has_below(self, name: str) -> bool:
        return name in self._below

    def rows(self, name: str) -> list[int]:
        """The numbers of a list's rows. A row keeps its number when another is removed."""
        return sorted(int(n) for n in self._below.get(name, ()) if re.fullmatch("[0-9]{1,9}", n))

    def not_taken(self) -> list[str]:
        return [name for name in self._texts if name not in self._taken]


@dataclass
class Field:
    """One control, or a group of them."""

    kind: Kind
    name: str
    pointer: str
    """Where its value lies in the request."""
    label: str
    value: Any = BLANK
    text: str = ""
    hint: str = ""
    placeholder: str = ""
    expects: str = ""
    """What to say of a value of the wrong kind."""
    choices: Choices = field(default_factory=dict)
    suggestions: list[str] | Literal["columns"] = field(default_factory=list)
    children: list["Field"] = field(default_factory=list)
    is_folded: bool = False
    is_removable: bool = False
    fault: str = ""
    """Why it cannot be run as it is. Said once Run is pressed."""
    error: str = ""
    """What is said beside it now."""

    @property
    def key(self) -> str:
        """The request's word for it, which messages use."""
        return self.name.removesuffix(".json").rpartition("/")[2]

    def walk(self) -> Iterator["Field"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def is_filled(self) -> bool:
        return any(each.text or each.value is not BLANK for each in self.walk())

    @property
    def has_error(self) -> bool:
        return any(each.error for each in self.walk())

    @property
    def summary(self) -> str:
        """What it holds, for the line that stays in view when its section is closed."""
        parts = [child.summary for child in self.children if child.is_filled]
        if self.kind == "pair":
            return " = ".join(child.text for child in self.children)
        if self.kind == "row" and self.children[0].text:
            first = self.children[0].text
            return f"{first} ({', '.join(parts[1:])})" if parts[1:] else first
        if self.kind == "tick":
            return f"{self.label} ({', '.join(parts)})" if parts else self.label
        return ", ".join(parts) if self.children else f"{self.label}: {self.text}"
