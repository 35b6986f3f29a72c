"""Weka's ARFF, dense and sparse.

SciPy's reader knows neither strings nor sparse rows, and liac-arff is no longer maintained.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tenfold.datasets.arrays import Array, matching, texts
from tenfold.datasets.cells import Cells, columns_from
from tenfold.datasets.columns.dates import formatted_dates
from tenfold.datasets.errors import check_shape, damaged, quoted, unsupported_format
from tenfold.spec.dataset import ColumnProblem
from tenfold.spec.problem import TenfoldError

# As in Weka, commas and white space both separate, and % starts a comment.
TOKEN = re.compile(
    r"""'(?:[^'\\\r\n]|\\.)*+'? | "(?:[^"\\\r\n]|\\.)*+"? | [{}] | %.* | [^\s,{}%]+""",
    re.VERBOSE | re.ASCII,
)
CLOSED = re.compile(r"""(['"])((?:(?!\1)[^\\]|\\.)*+)\1""")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity|nan))"
KINDS = {"numeric": "number", "real": "number", "integer": "number", "{": "label"}
KINDS |= {"string": "string", "date": "date"}
JAVA_DATE_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "a": "%p"},
    **{"SSS": "%f", "EEEE": "%A", "EEE": "%a", "Z": "%z", "XXX": "%z", "X": "%z", "z": "%z"},
}
Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    details: list[str]
    """The tokens after the type: labels, or a date format."""

    @property
    def omitted(self) -> str:
        """What a sparse row means by leaving it out."""
        return {"number": "0", "label": next(iter(self.details), "?")}.get(self.kind, "?")


def read_arff(lines: Iterable[str], max_bytes: int) -> Cells:
    tokenized = _tokenized(lines)
    attributes = _header(tokenized)
    columns, places = columns_from(_rows(tokenized, attributes), len(attributes), max_bytes)
    cells = Cells([each.name for each in attributes], [], places)
    for attribute in attributes:
        _add_column(cells, attribute, columns.pop(0))
    return cells


def _tokenized(lines: Iterable[str]) -> Iterator[Line]:
    for number, line in enumerate(lines, start=1):
        tokens = TOKEN.findall(line)
        if tokens and tokens[-1][0] == "%":
            tokens.pop()
        if tokens and tokens[-1][0] in "'\"" and not CLOSED.fullmatch(tokens[-1]):
            raise _bad_line(number, "has a quote that never closes")
        if tokens:
            yield number, tokens


def _header(lines: Iterator[Line]) -> list[Attribute]:
    attributes: list[Attribute] = []
    for number, (keyword, *rest) in lines:
        if keyword.lower() == "@data" and attributes and not rest:
            return attributes
        if keyword.lower() in ("@relation", "@input", "@inputs", "@output", "@outputs"):  # KEEL
            continue
        kind = rest[1].lower().partition("[")[0] if rest[1:] else ""  # A range may follow.
        if kind == "relational":
            raise unsupported_format("ARFF with a relational attribute, a table in each cell")
        if keyword.lower() != "@attribute" or kind not in KINDS:
            raise _bad_line(number, "is not '@attribute', a name and a type")
        details = rest[2:]
        while kind == "{" and "}" not in details:  # A long list of labels may be wrapped.
            details += next(lines, (number, ["}"]))[1]
        details = details[: details.index("}")] if kind == "{" else details
        attributes.append(Attribute(_unquoted(rest[0]), KINDS[kind], details))
        check_shape(columns=len(attributes))
    raise damaged("ARFF", "it has no @data line")


def _rows(lines: Iterator[Line], attributes: list[Attribute]) -> Iterator[Line]:
    omitted = [attribute.omitted for attribute in attributes]
    positions = {str(position): position for position in range(len(attributes))}
    for number, tokens in lines:
        if tokens[-1] == "}" and "{" in tokens[1:]:
            raise _bad_line(number, "ends in a weight. Make the weights an attribute")
        if tokens[0] == "{":
            indices, values = tokens[1:-1:2], tokens[2:-1:2]
            if tokens[-1] != "}" or len(positions.keys() & indices) * 2 != len(tokens) - 2:
                raise _bad_line(
                    number, f"is not pairs of a position below {len(omitted)} and a value"
                )
            tokens = omitted.copy()
            for index, value in zip(indices, values, strict=True):
                tokens[positions[index]] = value
        if len(tokens) != len(attributes):
            raise _bad_line(number, f"has {len(tokens)} values for {len(attributes)} attributes")
        yield number, tokens


def _add_column(cells: Cells, attribute: Attribute, tokens: Array) -> None:
    distinct = pc.unique(tokens)
    rows = pc.index_in(tokens, distinct)
    text = texts([None if each == "?" else _unquoted(each) for each in distinct.to_pylist()])
    values = _typed(attribute, text)
    strays = np.flatnonzero(pc.and_(values.is_null(), text.is_valid()))
    if len(strays):
        place = cells.places[pc.index(rows, int(strays[0])).as_py()]
        cells.problems[len(cells.columns)] = ColumnProblem(
            code="stray_value",
            detail=f"Column {attribute.name!r}, {place}: {quoted(text[strays[0]].as_py())} is not "
            f"a {attribute.kind} as its @attribute line declares. Correct one or the other.",
        )
        values = text
    cells.columns.append(values.take(rows))


def _typed(attribute: Attribute, text: Array) -> Array:
    """Null where the text does not fit."""
    if attribute.kind == "number":
        numbers = pc.utf8_ltrim(pc.if_else(matching(text, NUMBER), text, None), "+")
        are_whole = pc.all(matching(numbers, r"-?\d{1,18}")).as_py()
        return numbers.cast(pa.int64() if are_whole else pa.float64())
    if attribute.kind == "label":
        labels = pc.unique(texts(list(map(_unquoted, attribute.details))))
        return pa.DictionaryArray.from_arrays(pc.index_in(text, labels), labels)
    if attribute.kind == "date":
        pattern = " ".join(map(_unquoted, attribute.details))
        try:
            date_format = _strptime_format(pattern) if pattern else "ISO8601"
            if "%z" in date_format:
                text = pc.replace_substring_regex(text, "(?:UTC|GMT)$", "+0000")
            return formatted_dates(text, date_format)
        except (KeyError, TenfoldError):
            return pa.nulls(len(text))
    return text


def _strptime_format(java_pattern: str) -> str:
    return re.sub(
        r"'([^']*)'|([A-Za-z])\2*",
        lambda found: JAVA_DATE_FIELDS[found[0]] if found[2] else found[1] or "'",
        java_pattern.replace("%", "%%"),
    )


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda found: ESCAPES.get(found[1], found[1]), token[1:-1])


def _bad_line(number: int, complaint: str) -> TenfoldError:
    return damaged("ARFF", f"line {number} {complaint}")
