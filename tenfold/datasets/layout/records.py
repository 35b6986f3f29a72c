"""The first records of a grid, and whether one of them holds names, units or data."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, pairwise, zip_longest
from statistics import mode

from tenfold.datasets.arrays import matching, texts
from tenfold.datasets.columns.text import MISSING, MISSING_AMONG_VALUES

VALUE = re.compile(
    r"(?P<date>(?:\d{1,4}[-/]\w{1,3}[-/]\d{1,4}|\d\d?\.\d\d?\.\d\d(?:\d\d)?\b|\d\d?:\d\d).*)"
    r"|(?P<number>[-+\N{MINUS SIGN}(]?(?:[$€£¥] ?-?)?[.,]?\d(?:[\d.,']|\s\d{3})*(?:e[+-]?\d+)?"
    r"(?: ?[$€£¥])?\)?|[+-]?inf)"
    r"|(?P<percentage>[+-]?[\d.,]+ ?%)|(?P<boolean>true|false)",
    re.IGNORECASE,
)
UNIT = re.compile(
    r".{0,20}[%°/^²³µ].{0,20}|[(\[].*|[kmc]?[mgls]|min|sec|hr?|(?:year|day|hour)s?|deg.*|pp[mb]|[khm]?pa"
    r"|[km]?[wv]h?|[km]?hz|usd|eur|[$€£]",
    re.IGNORECASE,
)
CODE = re.compile(r"[@/:].*[.:]|^#?\d|\d\.\w")
SHAPE_CHARACTERS = 100
PHRASE_WORDS = 4
GAPS = frozenset([*MISSING, "NA", "None", "-", "."])
CELLS_TO_TELL_A_KIND = 15
YEARS = range(1800, 2201)


def kind_of(cell: str) -> str | None:
    """'date', 'number', 'percentage' or 'boolean'; None for other text."""
    found = VALUE.fullmatch(cell)
    return found and found.lastgroup


@dataclass(frozen=True)
class Record:
    """One row of fields, which may span several lines."""

    line: int
    last_line: int
    fields: list[str]

    @cached_property
    def cells(self) -> list[str]:
        return [each.strip().removeprefix("\N{BYTE ORDER MARK}") for each in self.fields]

    @cached_property
    def filled(self) -> set[int]:
        return {position for position, cell in enumerate(self.cells) if cell}

    @property
    def numbers(self) -> list[str]:
        return [cell for cell in self.cells if kind_of(cell) == "number"]

    @property
    def is_comment(self) -> bool:
        return self.fields[0].startswith("#")


@dataclass
class CellEvidence:
    """How the cells of a record compare with the columns below them."""

    values: list[str] = field(default_factory=list)
    """Numbers above numbers, dates above dates."""
    recurring_values: int = 0
    recurring_labels: int = 0
    gaps: int = 0
    words: list[str] = field(default_factory=list)
    """Anything else above numbers or dates."""
    unseen_labels: int = 0
    """Labels found nowhere in a column whose other labels repeat, and words above phrases."""
    same_shapes: int = 0
    """Phrases above phrases, paths above paths, addresses above addresses."""
    others: list[str] = field(default_factory=list)
    """Every cell that is above labels and does not recur among them."""


def evidence_of(record: Record, below: list[Record]) -> CellEvidence:
    # Joining files repeats the header, which is no sign that it is data.
    rows = [each.cells for each in below if each.cells != record.cells or len(each.cells) == 1]
    found = CellEvidence()
    for cell, *column in zip_longest(record.cells, *rows, fillvalue=""):
        if not cell:
            continue
        filled = [each for each in column if each and each not in GAPS]
        kind = _commonest(kind_of, filled or [cell])
        if cell in GAPS:
            found.gaps += 1
        elif kind and kind == kind_of(cell):
            found.values.append(cell)
            found.recurring_values += cell in column
        elif cell in column:
            found.recurring_labels += 1
        elif kind:
            found.words.append(cell)
        else:
            found.others.append(cell)
            repeats = len(filled) >= 8 and 3 * len(set(filled)) <= len(filled)
            usual = None if repeats else _commonest(_shape, filled)
            found.unseen_labels += repeats or (usual == "phrase" and " " not in cell)
            found.same_shapes += usual is not None and usual == _shape(cell)
    return found


def _commonest(describe: Callable[[str], str | None], cells: list[str]) -> str | None:
    return mode(map(describe, cells[: -CELLS_TO_TELL_A_KIND - 1 : -1])) if cells else None


def _shape(cell: str) -> str | None:
    """What tells a value from a name: "img/7.png" has the shape "a/a.a". None for a likely name."""
    start = cell[:SHAPE_CHARACTERS]
    if len(start.split()) >= PHRASE_WORDS:
        return None if cell.endswith("?") else "phrase"
    return re.sub(r"[\w-]+", "a", start) if CODE.search(start) else None


def holds_names(record: Record, below: list[Record]) -> bool | None:
    """True for a header, False for data, and None where it could be either."""
    like = evidence_of(record, below)
    as_names = len(like.words) + like.unseen_labels
    as_data = len(like.values) + like.recurring_labels + (0 if like.words else like.gaps)
    if as_data == 0:
        copies = sum(each.cells == record.cells for each in below)
        alike = len(record.filled) > 1 == len(set(record.cells) - {""})
        doubtful = alike or 5 * copies > len(below) or 2 * like.same_shapes >= len(record.filled)
        return True if like.words or not doubtful else None
    if like.words:
        # Beside a word, one or two numbers are in order by chance.
        counting = len(like.values) > 2 or _are_years(like.values) or set(like.values) <= {*"012"}
        in_order = counting and not like.recurring_labels and _in_order(like.values)
        return True if as_names + (not like.values) > as_data or in_order else None
    if as_data == len(like.values) and (numbered := _numbered(record, like, below)) is not False:
        return numbered
    if as_data > 2 * as_names:
        return False
    return True if as_names > 3 * as_data and not like.values else None


def holds_units(record: Record, below: list[Record], *, after_units: bool) -> bool:
    """Whether it describes the columns, by units or questions, as no row of data would."""
    like = evidence_of(record, below)
    if like.values or like.recurring_labels or len(record.cells) < 2:
        return False
    if not "".join(record.cells).strip("-:="):  # A rule under the names, or dashes for no units.
        is_rule = "--" in max(record.cells, key=len) or any(each.numbers for each in below)
        return is_rule and not any(set(record.cells) & set(each.cells) - {""} for each in below)
    if like.unseen_labels > 1 and all(re.search(r"\?$|ImportId", cell) for cell in like.others):
        return True
    words = {word for word in like.words if not re.match(r"[<>~≤≥]? ?\d", word)}
    words -= set(compress(like.words, matching(texts(like.words), MISSING_AMONG_VALUES).tolist()))
    # One word may be a slip in a row of data, "Ann,absent", and so may words that rows below use.
    labelled = any(not cell.startswith(("(", "[")) for cell in like.others)
    described = after_units or any(UNIT.fullmatch(word) or "?" in word for word in words)
    answers = not described and any(words.intersection(each.cells) for each in below)
    return len(words) > (labelled or not described) and not answers


def is_title(record: Record, names: Record, below: list[Record]) -> bool:
    """Of two full rows of words, whether the second has the names, not units or questions."""
    like, cells = evidence_of(names, below), names.cells
    no_data = len(like.words) > bool(like.others) or like.unseen_labels == len(cells) > 1
    describes = len(set(cells)) < len(cells) or any(UNIT.fullmatch(c) or "?" in c for c in cells)
    above, here = (sum(" " in cell for cell in row.cells) for row in (record, names))
    repeats_or_dates = len(set(record.cells)) < len(cells) or any(map(kind_of, record.cells))
    return no_data and not describes and (repeats_or_dates or 2 * (above - here) >= len(cells))


def _numbered(record: Record, like: CellEvidence, below: list[Record]) -> bool | None:
    """Whether numbers alone name the columns, as years, positions and wavelengths do."""
    count, next_row = len(like.values), below[0].numbers if below else []
    only_numbers = count == len(record.filled)
    if like.values == list(map(str, range(count))) and (only_numbers or count > 2):
        if like.recurring_values == count and record.cells[0]:
            return False if count < 4 else None
        return True if count > 2 or not record.cells[0] else None
    if not _in_order(like.values) or like.recurring_values == count < 5:
        return False
    if _are_years(like.values) and not _are_years(next_row):
        return True if count > 1 or like.unseen_labels else None
    if count < 3 or _in_order(next_row):
        return False
    steps = {float(b) - float(a) for a, b in pairwise(like.values)}
    if len(steps) == 1 and not only_numbers:
        return True
    return None if count >= 6 or (len(steps) == 1 and count > 3) else False


def _in_order(values: list[str]) -> bool:
    """Whether they are numbers that rise or fall throughout. Two decimals would, by chance."""
    pattern = r"\d+(?:\.\d+)?" if len(values) > 3 else r"\d+"
    if not all(re.fullmatch(pattern, value) for value in values):
        return False
    steps = [float(b) - float(a) for a, b in pairwise(values)]
    return all(step > 0 for step in steps) or all(step < 0 for step in steps)


def _are_years(values: list[str]) -> bool:
    return bool(values) and all(
        len(value) == 4 and value.isdecimal() and int(value) in YEARS for value in values
    )
