"""Dates and times. Each spelling is rewritten as ISO 8601, and offsets become UTC."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tenfold.datasets.arrays import Array, every, matching, some, texts
from tenfold.datasets.errors import read_error

TIMESTAMP = pa.timestamp("us")
UNITS_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# From 1970 to the starts of the years 1 and 10000.
DATE_SECONDS = (-62_135_596_800, 253_402_300_800)
INFINITE_TICKS = 2**63 - 1
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH_NAME = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
FIELDS = {
    "d": r"(?P<day>\d\d?)(?:st|nd|rd|th)?",
    "m": r"(?P<month>\d\d?)",
    "b": rf"(?P<month>{'|'.join(MONTHS)})[a-z]{{0,6}}",
    "Y": r"(?P<year>[12]\d{3}|9999)",
    "y": r"(?P<year>\d\d)",
}
SEPARATOR = r"[-/., 年月년월]{1,2}"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
CLOCK = (
    r"[.日일]?(?:(?:[t:]|,? +)(?P<hour>\d\d?)"
    r"(?P<rest>[:.]\d\d(?:[:.]\d\d(?:[.,]\d{1,6})?)?)\d{0,3} ?"
    r"(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)?)?"
)
CERTAIN_LAYOUTS = ("Ymd", "Ybd", "dbY", "bdY", "dby", "bdy")
AMBIGUOUS_LAYOUTS = {"dmy": ("dmY", "dmy"), "mdy": ("mdY", "mdy"), "ymd": ("ymd",)}
DATE_LIKE = (
    rf"(?:[A-Za-z]+,? )?\w+{SEPARATOR}\w+{SEPARATOR}\d.*"
    r"|\d{4}[-/ ]\w+|\w+[-/ ]\d{4}|\d\d[A-Za-z]{3}\d\d.*|\d{4}[QqMmWw]\d\d?"
)
YEAR = r"(?P<year>[12]\d{3})"
PERIODS = (
    rf"{YEAR}(?:[-/]|[- ]?m)(?P<month>0[1-9]|1[0-2])",
    rf"{YEAR}[- ]?m(?P<month>[1-9]|1[0-2])",
    rf"(?P<month>0[1-9]|1[0-2])/{YEAR}",
    rf"{YEAR}[-/ ](?P<name>{MONTH_NAME})",
    rf"(?P<name>{MONTH_NAME})[-/ ]{YEAR}",
    rf"{YEAR}[-/ ]?q(?P<quarter>[1-4])",
    rf"q(?P<quarter>[1-4])[-/ ]{YEAR}",
    rf"{YEAR}[- ]?w(?P<week>0[1-9]|[1-4]\d|5[0-3])",
)
VERSION = r"(?:\d\.\d\d?|\d\d\.\d)\.\d\d?|\d\d\.\d\d\.\d"  # 1.2.10 is no date.


@dataclass(frozen=True)
class Dates:
    understood: Array
    """For each value, whether some order of day, month and year makes it a date."""
    readings: dict[str, Array]
    """The best orders, each with its dates: null where a value is none."""


def iso_dates(text: Array) -> Array | None:
    """The fast path, for ISO 8601. None if any value is written another way."""
    if every(matching(text[:100], r"\d{4}-\d\d-\d\d(?:[T ][\d:.]{5,15})?")):
        with suppress(pa.ArrowInvalid):
            dates = timestamps(text.cast(TIMESTAMP))
            return dates if dates.null_count == text.null_count else None
    return None


def formatted_dates(values: Array, date_format: str) -> Array:
    """Null where a value does not have the format."""
    try:
        dates = pd.to_datetime(values.to_pandas(), format=date_format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise read_error(
            "invalid_date_format",
            f"read.date_format {date_format!r} cannot be used: {error}. Give a strptime "
            "format, such as '%d/%m/%Y'.",
            "date_format",
        ) from None
    # Whatever the format, pandas takes "now" and "today" for the present.
    dates = dates.where(pc.match_substring_regex(values, r"\d").to_pandas())
    return timestamps(pa.array(dates))


def timestamps(values: Array) -> Array:
    """Infinite dates, and others outside the years 1 to 9999, are missing."""
    if pa.types.is_date(values.type):
        values = values.cast(pa.date64()).cast(pa.int64()).cast(pa.timestamp("ms"))
    first, last = (second * UNITS_IN_A_SECOND[values.type.unit] for second in DATE_SECONDS)
    ticks = values.cast(pa.int64())
    outside = pc.or_(
        pc.less(ticks, max(first, -INFINITE_TICKS + 1)),
        pc.greater_equal(ticks, min(last, INFINITE_TICKS)),
    )
    if some(outside):
        ticks = pc.if_else(outside, None, ticks)
    in_utc = ticks.cast(pa.timestamp(values.type.unit))
    return in_utc.cast(options=pc.CastOptions(TIMESTAMP, allow_time_truncate=True))


def all_have_format(distinct: Array, date_format: str) -> bool:
    """Bare numbers must match to the digit, and a year alone does not make one a date."""
    if formatted_dates(distinct[:100], date_format).null_count:
        return False
    dates = formatted_dates(distinct, date_format)
    if dates.null_count or not every(matching(distinct, r"[\d.]+")):
        return not dates.null_count
    written = pa.array(dates.to_pandas().dt.strftime(date_format), distinct.type)
    return date_format.count("%") > 1 and bool(written.equals(distinct))


def written_dates(distinct: Array, date_format: str | None) -> Dates:
    """`date_format` settles the order of day and month, whatever else a column's dates hold."""
    lower = pc.utf8_lower(distinct).cast(pa.string())
    if (starts := _period_starts(lower)) is not None:
        return Dates(starts.is_valid(), {"": starts})
    certain = _parsed(lower, CERTAIN_LAYOUTS)
    if date_format:
        certain = pc.coalesce(formatted_dates(distinct, date_format), certain)
    stated = "".join(re.findall("%([dmyY])", date_format or "")).lower()
    readings = {
        order: pc.coalesce(certain, _parsed(lower, AMBIGUOUS_LAYOUTS[order]))
        for order in ([stated] if stated in AMBIGUOUS_LAYOUTS else AMBIGUOUS_LAYOUTS)
    }
    understood = pc.coalesce(*readings.values()).is_valid()
    return Dates(understood, _best(readings, lower))


def format_of(order: str, example: str) -> str:
    """The `date_format` that stands for an order."""
    separator = re.sub(r"\w", "", example)[:1] or "/"
    year = "Y" if re.search(r"\d{4}", example.partition(":")[0]) else "y"
    return separator.join(f"%{field}" for field in order.replace("y", year))


def _period_starts(values: Array) -> Array | None:
    """The first day of each month, quarter or ISO week, if that is what the values are."""
    # Among seasons such as 2012-13, 2011-12 is no month.
    dated = values.filter(matching(values, DATE_LIKE))
    if len(dated) == 0 or not every(matching(dated, "|".join(PERIODS))):
        return None
    patterns = [re.compile(pattern, re.ASCII) for pattern in PERIODS]
    matches = (
        next(filter(None, (pattern.fullmatch(value) for pattern in patterns)), None)
        for value in values.to_pylist()
    )
    starts = [each and _period_start(each.groupdict()) for each in matches]
    return pa.array(starts, pa.date32()).cast(TIMESTAMP)


def _period_start(parts: dict[str, str]) -> date:
    year = int(parts["year"])
    if "week" in parts:
        return date.fromisocalendar(year, 1, 1) + timedelta(weeks=int(parts["week"]) - 1)
    if "quarter" in parts:
        return date(year, 3 * int(parts["quarter"]) - 2, 1)
    return date(year, int(parts.get("month") or MONTHS.index(parts["name"][:3]) + 1), 1)


def _best(readings: dict[str, Array], values: Array) -> dict[str, Array]:
    fewest = min(dates.null_count for dates in readings.values())
    best: dict[str, Array] = {}
    for order, dates in readings.items():
        if dates.null_count > fewest or any(dates.equals(other) for other in best.values()):
            continue
        # Nobody writes the month first with dots.
        if order == "mdy" and best and every(matching(values, r"\d+\..*")):
            continue
        # 31/01/24 could be in 2031, but days taken for years scatter a column over decades.
        if order == "ymd" and any(_span(other) < _span(dates) for other in best.values()):
            continue
        best[order] = dates
    return best


def _span(dates: Array) -> int:
    low, high = pc.min_max(dates.cast(pa.int64())).as_py().values()
    return int(high - low)


def _parsed(values: Array, layouts: tuple[str, ...]) -> Array:
    dates = pa.nulls(len(values), TIMESTAMP)
    for layout in layouts:
        separator = f"(?:{SEPARATOR})?" if layout.startswith("db") else SEPARATOR  # SAS: 31JAN2024
        day = separator.join(FIELDS[field] for field in layout)
        fits = pc.and_not(matching(values, WEEKDAY + day + CLOCK), matching(values, VERSION))
        if some(fits):
            parts = pc.extract_regex(values.filter(fits), f"^{WEEKDAY}{day}{CLOCK}$")
            dates = pc.replace_with_mask(dates, fits, formatted_dates(_iso(parts), "ISO8601"))
    return dates


def _iso(parts: Array) -> Array:
    year = parts.field("year").cast(pa.int64())
    century = pc.if_else(pc.less(year, 69), 2000, pc.if_else(pc.less(year, 100), 1900, 0))
    named = pc.add(pc.index_in(parts.field("month"), texts(MONTHS)), 1).cast(pa.string())
    hour = pc.utf8_lpad(parts.field("hour"), 1, "0").cast(pa.int64())
    half = parts.field("half")
    hour = pc.if_else(pc.and_(pc.equal(hour, 12), pc.equal(half, "am")), 0, hour)
    hour = pc.if_else(pc.and_(pc.less(hour, 12), pc.equal(half, "pm")), pc.add(hour, 12), hour)
    # Oracle writes 03.04.05.678, and others 03:04:05,678.
    rest = pc.replace_substring_regex(parts.field("rest"), "[:.]", ":", max_replacements=2)
    rest = pc.replace_substring(rest, ",", ".")
    return pc.binary_join_element_wise(
        *(pc.add(year, century).cast(pa.string()), "-"),
        *(pc.coalesce(named, parts.field("month")), "-"),
        *(parts.field("day"), " "),
        pc.utf8_lpad(hour.cast(pa.string()), 2, "0"),
        *(rest, parts.field("offset"), ""),
    )
