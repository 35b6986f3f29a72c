"""The rules that say what a column of text holds."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tenfold.datasets.arrays import (
    Array,
    byte_range,
    every,
    matching,
    one_chunk,
    share,
    some,
    texts,
)
from tenfold.datasets.cells import RowNumbers
from tenfold.datasets.columns import dates, numbers
from tenfold.datasets.columns.numbers import Numbers
from tenfold.datasets.errors import quoted
from tenfold.spec.dataset import ColumnType, ReadOptions
from tenfold.spec.problem import TenfoldError

MISSING = ["?", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "NaT", "<NA>", "\\N"]
# Among labels these are labels: NA is Namibia.
MISSING_AMONG_VALUES = (
    r"(?i:n\.?/?a\.?|-?nan|nat|null|none|nil|missing|[-.?\x{2013}\x{2014}]{1,3}"
    r"|#(?:n/a|div/0!|value!|ref!|name\?|num!|null!))"
)
BOOLEANS = {"true": True, "false": False}
DECLARED_BOOLEANS = BOOLEANS | {
    **dict.fromkeys(["t", "yes", "y", "1"], True),
    **dict.fromkeys(["f", "no", "n", "0"], False),
}
EMPTY_TYPES = {"number": pa.int64(), "boolean": pa.bool_(), "datetime": dates.TIMESTAMP}
# What the Central European and Cyrillic code pages have where the Western one has £, ¥ and €.
GARBLED_AMOUNT = r"-?[ŁĄЈҐЂ] ?[\d.,]+|-?[\d.,]+ ?Ђ"
FEW_VALUES = 10
MOSTLY = 0.8
NEARLY_ALL = 0.95
LONE_STRAY_ROWS = 50
SAMPLE = 1000
CELLS_SHOWN = 5


class MessyColumnError(TenfoldError):
    """A fault in one column, which leaves the rest of the table usable."""


@dataclass(frozen=True)
class TextColumn:
    name: str
    values: Array
    places: RowNumbers
    free_form: bool
    missing: Sequence[str]
    rows: Array | None = None
    """If given, `values` are not repeated, and this is each row's position among them."""

    def per_row(self, values: Array) -> Array:
        """From an item for each of `self.values` to one for each row."""
        return values if self.rows is None else values.take(self.rows)

    @property
    def cells(self) -> Array:
        return self.per_row(self.values)

    def refusal(
        self, code: str, bad_values: Array, complaint: str, option: str, remedy: str
    ) -> MessyColumnError:
        """An error about the first cells that hold one of the `bad_values`."""
        rows = np.flatnonzero(pc.is_in(cells := self.cells, bad_values))
        first, *others = (
            f"{self.places[row]}: {quoted(cells[row].as_py())}" for row in rows[:CELLS_SHOWN]
        )
        also = f" ({len(rows):,} rows in all; also {', '.join(others)})" if others else ""
        detail = f"Column {self.name!r}, {first} {complaint}{also}. {remedy}"
        return MessyColumnError(code, detail, f"/dataset/read/{option}")

    @property
    def as_category(self) -> str:
        return f'set read.types to {{"{self.name}": "category"}}'


def read_text(
    column: TextColumn, declared: ColumnType | None, options: ReadOptions
) -> Array | Numbers:
    """The values of a column; or, for numbers, their readings, which the table chooses from."""
    labels = declared in ("category", "text")
    missing = ["", *map(str.strip, options.missing or ())]
    missing += [] if labels else [*MISSING, *column.missing]
    # Tidying costs more than parsing, and most columns of numbers need none.
    as_it_is = not (options.missing or options.date_format or declared)
    if as_it_is and (found := numbers.plain_numbers(column.values)):
        return found
    sample = column.values[:SAMPLE]
    if len(pc.unique(sample)) < MOSTLY * len(sample):
        encoded = one_chunk(column.values.dictionary_encode())
        column = replace(column, values=encoded.dictionary, rows=encoded.indices)
    column = replace(column, values=_tidy(column.values, missing))
    if labels:
        return column.cells
    values = _read_values(column, declared, options)
    if values is None:
        _refuse_respelled_labels(column)
        # Beside yes and no, NA means missing. In a target it would make a third class.
        if len(column.values) <= FEW_VALUES and _are_yes_no_or_na(column.values):
            return column.per_row(_without(column.values, texts(["NA"])))
        return column.cells
    if not isinstance(values, Numbers):
        return column.per_row(values)
    if options.missing:
        values = numbers.without_codes(values, options.missing)
    return values.mapped(column.per_row)


def as_labels(column: TextColumn) -> Array:
    return _tidy(column.cells, ["", *MISSING, *column.missing])


def is_free_text(values: Array) -> bool:
    """Whether the values are phrases that seldom repeat."""
    sample = pc.unique(values.drop_null()[:SAMPLE])
    if len(sample) <= FEW_VALUES:
        return False
    # Three characters count as a word in the scripts that use no spaces.
    breaks = pc.count_substring_regex(sample, r"\s+|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{3}")
    if (pc.mean(breaks).as_py() or 0) < 2:
        return False
    enough = min(50, len(values) / 2)
    return len(sample) > enough or len(pc.unique(values)) > enough


def _tidy(values: Array, missing: list[str]) -> Array:
    lowest, highest = byte_range(values)
    if highest > 127:
        values = pc.utf8_trim_whitespace(pc.replace_substring(values, "\N{NO-BREAK SPACE}", " "))
        values = pc.utf8_normalize(values, "NFC")
    if lowest <= ord(" "):
        values = pc.utf8_trim(values, " \t\r\n\0")
    return _without(values, texts(missing))


def _without(values: Array, missing: Array) -> Array:
    absent = pc.is_in(values, missing)
    return pc.if_else(absent, None, values) if some(absent) else values


def _read_values(
    column: TextColumn, declared: ColumnType | None, options: ReadOptions
) -> Array | Numbers | None:
    """Booleans, dates or numbers; or None if the column holds labels."""
    if not options.date_format:
        if (quick := _read_quickly(column.values, declared)) is not None:
            return quick
        if not declared and _are_names(column.values):
            return None
    distinct = pc.unique(column.values).drop_null()
    distinct = distinct.filter(pc.invert(matching(distinct, MISSING_AMONG_VALUES)))
    if len(distinct) == 0:
        return pa.nulls(len(column.values), EMPTY_TYPES[declared or "number"])
    found = None
    if declared in (None, "boolean"):
        found = _booleans(column, distinct, declared is not None)
    if found is None and declared in (None, "datetime"):
        found = _dates(column, distinct, declared is not None, options.date_format)
    if found is None:
        found = _numbers(column, distinct, declared is not None)
    if found is None:
        return None
    rows = pc.index_in(column.values, distinct)
    if isinstance(found, Numbers):
        return found.mapped(lambda values: values.take(rows))
    return found.take(rows)


def _read_quickly(values: Array, declared: ColumnType | None) -> Array | Numbers | None:
    if values.null_count == len(values):
        return None
    if declared in (None, "number") and (found := numbers.plain_numbers(values)):
        return found
    return dates.iso_dates(values) if declared in (None, "datetime") else None


def _are_yes_no_or_na(values: Array) -> bool:
    words = {each.lower() for each in values.drop_null().to_pylist()}
    return words == {"yes", "no", "na"}


def _are_names(values: Array) -> bool:
    """Whether a sample has many distinct values, and no number or date among them."""
    sample = pc.unique(values[:SAMPLE]).drop_null()
    could_be_value = matching(sample, f"{numbers.COULD_BE_NUMBER}|{dates.DATE_LIKE}")
    return len(sample) > SAMPLE / 2 and not some(could_be_value)


def _booleans(column: TextColumn, distinct: Array, declared: bool) -> Array | None:
    if len(distinct) > FEW_VALUES and not declared:
        return None
    words = DECLARED_BOOLEANS if declared else BOOLEANS
    positions = pc.index_in(pc.utf8_lower(distinct), texts(list(words)))
    if positions.null_count == 0:
        return pa.array(list(words.values())).take(positions)
    strays = distinct.filter(positions.is_null())
    if declared or _is_lone(column, strays, distinct):
        raise _stray(column, strays, "true or false")
    return None


def _numbers(column: TextColumn, distinct: Array, declared: bool) -> Numbers | None:
    if every(matching(distinct, GARBLED_AMOUNT)):
        remedy = f"Set read.encoding to 'cp1252', or {column.as_category} if these are labels."
        complaint = "looks like an amount of money, read in the wrong encoding"
        raise column.refusal("wrong_encoding", distinct, complaint, "encoding", remedy)
    if not declared and (
        share(matching(distinct, numbers.COULD_BE_NUMBER)) < 0.5 or numbers.are_codes(distinct)
    ):
        return None
    many = len(distinct) > FEW_VALUES
    if found := numbers.written_numbers(distinct, with_words=many or declared):
        return found
    mostly = many and _mostly(column, distinct, numbers.look_like_numbers(distinct))
    strays = numbers.strays(distinct)
    lone = _is_lone(column, strays, distinct)
    if declared or lone or mostly or numbers.mix_marks(distinct):
        raise _stray(column, strays, "a number like the others")
    return None


def _mostly(column: TextColumn, distinct: Array, fits: Array) -> bool:
    """Whether most of the distinct values fit; or half of them, in nearly all of the rows."""
    if share(fits) >= MOSTLY or share(fits) < 0.5:
        return share(fits) >= MOSTLY
    return share(column.per_row(fits.take(pc.index_in(column.values, distinct)))) >= NEARLY_ALL


def _is_lone(column: TextColumn, strays: Array, distinct: Array) -> bool:
    """Whether just one cell is odd, in a long column or among decimals: a likely typing error."""
    if len(strays) != 1 or len(distinct) < 3 or _count(column, strays[0].as_py()) > 1:
        return False
    return len(column.cells) >= LONE_STRAY_ROWS or share(matching(distinct, r"-?\d*[.,]\d+")) > 0.5


def _count(column: TextColumn, value: str) -> int:
    return int(pc.sum(column.per_row(pc.equal(column.values, value))).as_py())


def _dates(
    column: TextColumn, distinct: Array, declared: bool, date_format: str | None
) -> Array | None:
    if date_format and dates.all_have_format(distinct, date_format):
        return dates.formatted_dates(distinct, date_format)
    if not declared and not _mostly(column, distinct, matching(distinct, dates.DATE_LIKE)):
        return None
    found = dates.written_dates(distinct, date_format)
    if not declared and not _mostly(column, distinct, found.understood):
        return None
    first, *rivals = found.readings.values()
    if first.null_count:
        remedy = "Set read.date_format if the dates have a format of their own. "
        raise _stray(column, distinct.filter(first.is_null()), "a date like the others", remedy)
    if rivals:
        doubtful = distinct.filter(pc.not_equal(first, rivals[0]))
        formats = (repr(dates.format_of(order, doubtful[0].as_py())) for order in found.readings)
        remedy = f"Set read.date_format to {' or '.join(formats)}."
        complaint = "can be read as more than one date, and no other row settles which"
        raise column.refusal("ambiguous_date", doubtful, complaint, "date_format", remedy)
    return first


def _stray(column: TextColumn, strays: Array, expected: str, remedy: str = "") -> TenfoldError:
    if column.free_form and pc.is_in(column.cells[0], strays).as_py():
        remedy += "If this row holds the column names, set read.header_row. "
    skip = " leave its row out with read.skip_lines," if column.free_form else ""
    remedy += (
        f"Correct it, list it in read.missing if it means no value,{skip} "
        f"or {column.as_category} to keep the column as labels."
    )
    return column.refusal("stray_value", strays, f"is not {expected}", "missing", remedy)


def _refuse_respelled_labels(column: TextColumn) -> None:
    """Refuses a rare `YES` among `Yes` and `No`, which would become a third class."""
    if len(pc.unique(column.values[:SAMPLE])) > FEW_VALUES:
        return
    spellings = defaultdict(list)
    for label in pc.unique(column.values).drop_null()[:SAMPLE].to_pylist():
        word = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
        if word == "no" or (len(word) > 2 and len(set(word)) > 2):
            spellings[word].append(label)
    for labels in (each for each in spellings.values() if len(each) > 1):
        found = [(_count(column, label), label) for label in labels]
        (rare_count, rare), (usual_count, usual) = min(found), max(found)
        if rare_count * 5 <= usual_count:
            remedy = f"Spell them alike, or {column.as_category} to keep them apart."
            complaint = f"looks like another spelling of {usual!r}"
            raise column.refusal("inconsistent_label", texts([rare]), complaint, "types", remedy)
