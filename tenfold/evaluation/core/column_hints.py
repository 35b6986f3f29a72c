"""What a column's name, or the form of its numbers, hints at. No hint is proof by itself."""

import re

from tenfold.evaluation.core.arrays import Floats

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_KEYS = frozenset({"id", "uuid", "guid", "key", "identifier", "idx", "index", "rownames"})
_SERIALS = frozenset({"no", "nr", "num", "number", "code", "name"})
_ENTITIES = frozenset(
    """account animal author case child client cluster company country customer device doctor
    donor driver employee family farm firm group hospital household individual machine member
    participant patient person player respondent school sensor session site speaker station store
    student subj subject teacher team user visitor""".split()  # noqa: SIM905
)
_KINDS = frozenset({"case", "cluster", "country", "device", "family", "group", "site", "team"})
_JOINED_KEYS = frozenset(f"{entity}id" for entity in _ENTITIES | {"row", "order", "record"})
_TIMES = frozenset({"date", "datetime", "timestamp"})
_YEARS = frozenset({"year", "yr", "time", "season"})
_STEPS = frozenset({"year", "yr", "quarter", "month", "week", "day", "period", "time", "t"})
_CYCLES = {"month": 12, "week": 53, "day": 31}
_BIRTHS = frozenset(
    """birth birthdate birthday born dob built blt founded established manufactured remod
    remodeled renovated""".split()  # noqa: SIM905
)


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)] or [""]


def names_entity(name: str) -> bool:
    """`Subject`, `patient_no` and `storeID` do; `patient_age` does not."""
    *rest, last = words = words_of(name)
    if last in _SERIALS and rest:
        return rest[-1] in _ENTITIES
    keyed = last in _JOINED_KEYS or bool({words[0], last} & {"id", "uuid", "guid"})
    return keyed or (last in _ENTITIES and not rest)


def names_kind(name: str) -> bool:
    """`country` and `device` name an entity in one table, and an ordinary category in the next."""
    return words_of(name)[-1] in _KINDS


def names_time(name: str) -> bool:
    return not _TIMES.isdisjoint(words_of(name))


def names_year(name: str) -> bool:
    return not _YEARS.isdisjoint(words_of(name))


def names_step(name: str) -> bool:
    """`year`, `Week` and `period_no` may number periods of time; `day_of_week` does not."""
    words = [word for word in words_of(name) if word not in _SERIALS | _KEYS]
    return len(words) == 1 and words[0] in _STEPS


def names_cycle(name: str, largest: float) -> bool:
    """A `month` that stops at 12 comes round again, so it does not order the rows."""
    return any(largest <= _CYCLES.get(word, -1) for word in words_of(name))


def names_birth(name: str) -> bool:
    """A date that describes the row's subject, and not when the row was recorded."""
    return not _BIRTHS.isdisjoint(words_of(name))


def within(values: Floats, low: int, high: int) -> bool:
    return bool(((values >= low) & (values <= high)).all())


def are_packed_dates(values: Floats, years: tuple[int, int]) -> bool:
    """Whether all are like 201501, or all like 20150131, in this range of years."""

    def are_months(parts: Floats) -> bool:
        return within(parts // 100, *years) and within(parts % 100, 1, 12)

    return are_months(values) or (are_months(values // 100) and within(values % 100, 1, 31))
