"""From a table as pandas reads it to the columns that the model was fitted on."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

MISSING_ANYWHERE = frozenset(r"? N/A n/a #N/A NULL null NaN nan NaT <NA> \N".split())  # noqa: SIM905
_MISSING_TO_PANDAS = MISSING_ANYWHERE - {"?", "NaT", r"\N"} | {"NA", "None"}
_MISSING_AMONG_VALUES = re.compile(
    r"(?i)n\.?/?a\.?|-?nan|nat|null|none|nil|missing|[-.?\u2013\u2014]{1,3}|#[a-z/0]+[!?]?"
)
_SIGNS = re.compile(r"[%$£¥€₩₹]")
_BOOLEANS = {"true": 1.0, "false": 0.0}
_DECLARED_BOOLEANS = _BOOLEANS | {"t": 1.0, "yes": 1.0, "y": 1.0, "f": 0.0, "no": 0.0, "n": 0.0}
_PERIOD = re.compile(r"(?i)^(\d{4})[- ]?([QM])(\d\d?)$")
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.]"


@dataclass
class SavedColumn:
    name: str
    type: str
    missing: list[str] = field(default_factory=list)
    """The dataset's own spellings of a missing value."""
    decimal: str = "."
    date_format: str | None = None
    levels: list[str] = field(default_factory=list)
    """A category's labels; or those texts of the dataset that look like a missing value."""
    had_gaps: bool = False
    is_whole: bool = False
    """Whether the dataset had only whole numbers in it."""
    keeps_unseen: bool = True
    """If not, a level that training did not see is missing."""

    def read(self, cells: "pd.Series") -> Any:
        if self.type == "datetime":
            return self._seconds(cells)
        if self.type == "category":
            return self._categories(cells)
        if self.type == "text":
            return pd.Series(_each(cells, self._text), dtype=object)
        is_plain = pd.api.types.is_numeric_dtype(cells)
        values = cells.to_numpy(float, na_value=np.nan) if is_plain else _each(cells, self._number)
        numbers = values.astype(np.float64)
        codes = pd.to_numeric(pd.Series(self.missing, dtype=object), errors="coerce")
        numbers = np.where(np.isin(numbers, codes), np.nan, numbers)
        if is_plain and self.is_whole and self.decimal == ",":
            self._refuse_lost_thousands(numbers)
        return numbers

    def _refuse_lost_thousands(self, numbers: Any) -> None:
        """Where the decimal mark is a comma, 1.200 is 1200, but pandas makes it 1.2."""
        parts = numbers[(numbers != numbers.round()) & ~np.isnan(numbers)]
        could_be = (abs(parts) >= 1) & (abs(parts) < 1000) & (parts == parts.round(3))
        if len(parts) and could_be.all():
            why = "may be a thousand times too small. Read it with dtype=str"
            raise self._unreadable(parts[0].item(), why)

    def _text(self, cell: Any) -> str | None:
        text = normalize("NFC", str(cell).replace("\N{NO-BREAK SPACE}", " ")).strip()
        is_marker = text in MISSING_ANYWHERE and text not in self.levels
        return None if not text or text in self.missing or is_marker else text

    def _value(self, cell: Any) -> str | None:
        """The text of a number, a boolean or a date."""
        text = self._text(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
        return None if text is None or _MISSING_AMONG_VALUES.fullmatch(text) else text

    def _number(self, cell: Any) -> float | None:
        if not isinstance(cell, str):
            return cell.total_seconds() if isinstance(cell, timedelta) else float(cell)
        if (text := self._value(cell)) is None:
            return None
        if self.type == "boolean" and text.lower() in _DECLARED_BOOLEANS:
            return _DECLARED_BOOLEANS[text.lower()]
        text = _SIGNS.sub("", normalize("NFKC", text)).replace("\N{MINUS SIGN}", "-").strip()
        text = re.sub(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", text)
        grouping = "[ '.]" if self.decimal == "," else "[ ',]"
        if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}({grouping}\d{{3}})+([{self.decimal}]\d*)?", text):
            text = re.sub(grouping, "", text)
        try:
            return float(text.replace(self.decimal, "."))
        except ValueError:
            raise self._unreadable(cell, "is not a number. Convert the column to numbers") from None

    def _seconds(self, cells: "pd.Series") -> Any:
        if not pd.api.types.is_datetime64_any_dtype(cells):
            cells = self._dates(pd.Series(_each(cells, self._value), dtype="string"))
        times = pd.to_datetime(cells, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
        return np.where(np.isnat(times), np.nan, times.astype(np.int64) / 1e6)

    def _dates(self, texts: "pd.Series") -> "pd.Series":
        def parsed(some: "pd.Series", **how: Any) -> "pd.Series":
            dates: pd.Series = pd.to_datetime(some, utc=True, errors="coerce", **how)
            return dates.dt.as_unit("us")

        texts = texts.str.replace(_PERIOD, _first_day, regex=True)
        dates = parsed(texts, format=self.date_format or "ISO8601")
        dates = dates.fillna(parsed(texts[dates.isna()], format="ISO8601"))
        # pandas would guess the century of a shorter year in its own way.
        rest = texts[dates.isna() & texts.str.contains(r"\d{4}", na=False)]
        dates = dates.fillna(parsed(rest, format="mixed", dayfirst=self._is_day_first(rest)))
        if len(unread := texts[dates.isna()].dropna()):
            raise self._unreadable(unread.iloc[0], "is not a date. Use pandas.to_datetime")
        return dates

    def _is_day_first(self, texts: "pd.Series") -> bool:
        parts = texts.str.extract(_DAY_AND_MONTH).dropna().astype(int)
        stated = "".join(re.findall("%([dmyY])", self.date_format or "")).lower()
        if stated in ("dmy", "mdy"):  # Any other format is another column's.
            return stated == "dmy"
        in_first, in_second = (parts > 12).any()
        if in_first == in_second and len(open_to_both := parts[parts[0] != parts[1]]):
            why = "could have its day or its month first. Use pandas.to_datetime, with a format"
            raise self._unreadable(texts[open_to_both.index[0]], why)
        return bool(in_first)

    def _categories(self, cells: "pd.Series") -> Any:
        known, spellings = set(self.levels), defaultdict(list)
        for level in self.levels if not pd.api.types.is_string_dtype(cells) else ():
            for value in _values_of(level):
                spellings[value].append(level)

        def label(cell: Any) -> str | None:
            if isinstance(cell, str):
                return next((t for t in (cell, cell.strip()) if t in known), self._text(cell))
            if isinstance(cell, date | time):
                text = _moment(cell)
                return next((t for t in (text, text[:-3], text[:-7]) if t in known), text)
            alike = spellings.get((isinstance(cell, float), cell), [])
            if len(alike) > 1:
                raise self._unreadable(cell, f"could be any of {alike[:5]}. Read it with dtype=str")
            return alike[0] if alike else self._text(re.sub(r"\.0$", "", str(cell)))

        labels = _each(cells, label)
        self._restore_lost_label(labels, cells.isna().to_numpy())
        unseen = sorted(set(labels[pd.notna(labels)]) - known) if self.keeps_unseen else []
        levels = np.array([*self.levels, *unseen], dtype=object)
        return pd.Categorical.from_codes(pd.Index(levels).get_indexer(labels), levels)

    def _restore_lost_label(self, labels: Any, gaps: Any) -> None:
        """pandas reads the labels NA and None as missing values."""
        lost = sorted(_MISSING_TO_PANDAS.intersection(self.levels))
        if len(lost) == 1 and not self.had_gaps:
            labels[gaps] = lost[0]
        elif lost and gaps.any() and set(lost).isdisjoint(labels):
            warnings.warn(
                f"The column {self.name!r} has missing values, which may be the labels {lost}. "
                "Read the file with keep_default_na=False to tell them apart.",
                stacklevel=2,
            )

    def _unreadable(self, cell: Any, why: str) -> ValueError:
        return ValueError(f"In the column {self.name!r}, {cell!r} {why}.")


def _each(cells: "pd.Series", convert: Callable[[Any], Any]) -> Any:
    """Converts each distinct value once. What is missing, or converts to None, is NaN."""
    codes, distinct = pd.factorize(cells)
    converted = (convert(cell) for cell in distinct.tolist())
    return np.array([*(np.nan if c is None else c for c in converted), np.nan], dtype=object)[codes]


def _moment(cell: date | time) -> str:
    """As the service writes a date or a time that it takes for a label."""
    if isinstance(cell, time):
        return cell.strftime("%H:%M:%S.%f")
    return str(pd.to_datetime(cell, utc=True).strftime("%Y-%m-%d %H:%M:%S.%f"))


def _first_day(period: re.Match[str]) -> str:
    """Of a quarter or a month."""
    month = 3 * int(period[3]) - 2 if period[2] in "Qq" else int(period[3])
    return f"{period[1]}-{month:02}-01"


def _values_of(level: str) -> list[tuple[bool, Any]]:
    """What pandas may have made of a label such as 007 or TRUE, and whether that is a float."""
    try:
        number = Decimal(_BOOLEANS.get(level.lower(), level))
    except InvalidOperation:
        return []
    return [(False, number), (True, float(number))] if number.is_finite() else []


def read_columns(table: Any, columns: list[SavedColumn]) -> pd.DataFrame:
    """Other columns are ignored, and so is the order. Letter case only tells two apart."""
    table = pd.DataFrame(table)
    exact: dict[str, list[int]] = defaultdict(list)
    folded: dict[str, list[int]] = defaultdict(list)
    own = {each.name.strip() for each in columns}
    for at, name in enumerate(str(name).strip() for name in table.columns):
        (exact[name] if name in own else folded[name.casefold()]).append(at)
    places = {name: exact[name] or folded.pop(name.casefold(), []) for name in sorted(own)}
    if wrong := [each.name for each in columns if len(places[each.name.strip()]) != 1]:
        raise ValueError(f"The table needs exactly one column of each of these names: {wrong}.")
    read = {each.name: each.read(table.iloc[:, places[each.name.strip()][0]]) for each in columns}
    return pd.DataFrame(read, index=pd.RangeIndex(len(table)))
