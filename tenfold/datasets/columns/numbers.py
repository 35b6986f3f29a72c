"""Numbers, as programs and people write them."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from tenfold.datasets.arrays import (
    Array,
    byte_range,
    contents_of,
    every,
    matching,
    share,
    some,
    texts,
)

EXACT_INTEGERS = 2**53
SAMPLE = 100
# Both a decimal mark and a thousands separator can be followed by three digits.
AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
SIGN_UNIT = r"[\p{Sc}%]"
WORD_UNIT = r"[\pL°][\pL/²³]{0,4}"


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} '\x{{2019}}]\d{{3}})+"
    in_lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    digits = rf"(?:\d+|{grouped}|{in_lakhs})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"[+-]?(?:(?:{digits})(?:[eE][+-]?\d+)?|(?i:inf|infinity))"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
NUMBER = "(?:{}|{})".format(*PATTERNS.values())
NUMBER_LIKE = rf"[<>≤≥~]? ?-?\p{{Sc}}? *{NUMBER}(?: ?{SIGN_UNIT}| {WORD_UNIT})?"
# Loose, and quick to compile: every column of labels is tried against it.
COULD_BE_NUMBER = (
    r"[^A-Za-z\d]{0,4} *"
    r"(?:[\d\x{FF10}-\x{FF19}][^A-Za-z]*(?:[eE][^A-Za-z]+)?\D{0,5}|(?i:inf|infinity))"
)


@dataclass(frozen=True)
class Numbers:
    """A column of numbers, under each decimal mark that can read all of it."""

    readings: dict[str, Array]
    doubtful: Array = ()
    """The values that the two marks read differently."""
    all_doubtful: bool = False
    groups_thousands: bool = False

    def mapped(self, change: Callable[[Array], Array]) -> Self:
        return replace(self, readings={mark: change(each) for mark, each in self.readings.items()})


def plain_numbers(text: Array) -> Numbers | None:
    """The fast path, for unformatted numbers. After None, `written_numbers` may still succeed."""
    sample = text[:SAMPLE].drop_null()
    if not every(matching(sample, r"[+-]?[\d.,]+(?:[eE][+-]?\d+)?")):
        return None
    if some(pc.match_substring(sample, ",")):
        return _with_decimal_commas(text)
    try:
        if every(pc.ascii_is_decimal(sample)) and (whole := _plain_integers(text)) is not None:
            return Numbers(dict.fromkeys(PATTERNS, whole))
        values = narrowed(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    if pa.types.is_integer(values.type):
        if _zero_leads(text):
            return None
        if not some(pc.match_substring(text, ".")):
            return Numbers(dict.fromkeys(PATTERNS, values))
    elif not every(pc.less(pc.abs(values), float(EXACT_INTEGERS))):  # NaN is not less.
        return None
    if all(every(matching(part, rf"{AMBIGUOUS}|[+-]?\d+")) for part in (sample, text)):
        return None
    return Numbers({".": values})


def written_numbers(distinct: Array, *, with_words: bool) -> Numbers | None:
    """Reads separators, accountants' signs, and a unit if every value has the same one."""
    bare = _bare(distinct, with_words)
    readings = {
        mark: _parsed(bare, mark)
        for mark, pattern in PATTERNS.items()
        if every(matching(bare, pattern))
    }
    if not readings:
        return None
    if len(readings) == 1:
        separator = "," if "." in readings else "."
        return Numbers(readings, groups_thousands=some(pc.match_substring(bare, separator)))
    doubtful = distinct.filter(pc.match_substring_regex(bare, "[.,]"))
    return Numbers(readings, doubtful, all_doubtful=len(doubtful) == len(distinct))


def without_codes(found: Numbers, missing: list[str]) -> Numbers:
    """A number that stands for no value does so in every spelling: -999, -999.0."""
    spelled = texts(missing)
    codes = spelled.filter(matching(spelled, r"-?\d+(?:\.\d+)?")).cast(pa.float64())
    return found.mapped(
        lambda each: pc.if_else(pc.is_in(each.cast(pa.float64(), safe=False), codes), None, each)
    )


def look_like_numbers(distinct: Array) -> Array:
    return matching(_signed(distinct), NUMBER_LIKE)


def strays(distinct: Array) -> Array:
    """The values to blame for a column that cannot be read as numbers."""
    alike = look_like_numbers(distinct)
    if not every(alike):
        return distinct.filter(pc.invert(alike))
    signed = _signed(distinct)
    units = pc.replace_substring_regex(signed, f"{NUMBER}|[ -]", "")
    usual = Counter(units.to_pylist()).most_common(1)[0][0]
    fits = pc.equal(units, usual)
    if every(fits):
        bare = _bare(distinct, with_words=True)
        fits = max((matching(bare, pattern) for pattern in PATTERNS.values()), key=share)
    return distinct.filter(pc.invert(fits))


def mix_marks(distinct: Array) -> bool:
    """Whether all are numbers, under one decimal mark or the other."""
    return every(matching(distinct, NUMBER))


def are_codes(distinct: Array) -> bool:
    """Whether digits stand for labels: as numbers they would lose zeros, or be rounded."""
    if every(matching(distinct, r"\d+-|\(\d+\)")):  # Age bands and footnotes, not debts.
        return True
    if some(matching(distinct, r"0\d+[A-Za-z]")):  # A check letter, not a unit.
        return True
    long = distinct.filter(matching(distinct, r"\d{19,}")).to_pylist()
    too_long = any(int(digits[:20]) >= 2**63 for digits in long)
    return (too_long or _zero_leads(distinct)) and not some(matching(distinct, r".*\d[.,]\d+"))


def narrowed(values: Array) -> Array:
    """Whole numbers as integers, so that `1` and `1.0` make the same table."""
    for part in (values[:SAMPLE], values):
        if not every(pc.equal(pc.floor(part), part)):
            return values
    return values if _may_be_rounded(values) else values.cast(pa.int64())


def unambiguous_number(number: str) -> str:
    """A typed number's text, with a further zero if its point could pass for a separator."""
    return f"{number}0" if number[-4:-3] == "." and re.fullmatch(AMBIGUOUS, number) else number


def _plain_integers(text: Array) -> Array | None:
    """None unless the text is the numbers' digits and no more: no sign, point or leading zero."""
    lowest, highest = byte_range(text)
    if lowest < ord("0") or highest > ord("9"):
        return None
    whole = text.cast(pa.int64())
    powers = (10**power for power in range(1, len(str(pc.max(whole).as_py() or 0))))
    digits = sum(pc.sum(pc.greater_equal(whole, power)).as_py() for power in powers)
    written = sum(map(len, contents_of(text)))
    return whole if digits + len(whole) - whole.null_count == written else None


def _with_decimal_commas(text: Array) -> Numbers | None:
    if some(pc.match_substring(text, ".")):
        return None
    found = plain_numbers(pc.replace_substring(text, ",", "."))
    return found and Numbers({",": found.readings["."]})


def _zero_leads(text: Array) -> bool:
    suspects = pc.and_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 1))
    return some(suspects) and some(matching(pc.unique(text.filter(suspects)), r"0\d+"))


def _may_be_rounded(values: Array) -> bool:
    low, high = pc.min_max(values).as_py().values()
    return low is not None and max(-low, high) >= EXACT_INTEGERS


def _signed(values: Array) -> Array:
    values = pc.replace_substring(pc.utf8_normalize(values, "NFKC"), "\N{MINUS SIGN}", "-")
    # Excel's accounting format writes nought as "$ -", and a debt as "$(5)".
    values = pc.replace_substring_regex(values, r"^(\p{Sc}) *-$|^-( *\p{Sc})$", r"\10\2")
    return pc.replace_substring_regex(values, r"^(\p{Sc}?) *\((.*\d.*)\)$|^(.*\d)-$", r"-\1\2\3")


def _bare(distinct: Array, with_words: bool) -> Array:
    values = _signed(distinct)
    unit = f"{SIGN_UNIT}|{WORD_UNIT}" if with_words else SIGN_UNIT
    shape = rf"^(?P<sign>-?)(?P<before>\p{{Sc}}?) *(?P<number>{NUMBER}) ?(?P<after>(?:{unit})?)$"
    if every(matching(values, NUMBER)) or not every(pc.match_substring_regex(values, shape)):
        return values
    sign, before, number, after = pc.extract_regex(values, shape).flatten()
    if len(pc.unique(before)) > 1 or len(pc.unique(after)) > 1:
        return values
    return pc.binary_join_element_wise(sign, number, pa.scalar("", values.type))


def _parsed(bare: Array, decimal: str) -> Array:
    plain = pc.replace_substring_regex(bare, rf"^\+|[^\w+\-{decimal}]", "")
    if every(matching(plain, r"-?\d{1,19}")):
        with suppress(pa.ArrowInvalid):
            return plain.cast(pa.int64())
    return narrowed(pc.replace_substring(plain, decimal, ".").cast(pa.float64()))
