"""Numbers such as -999 that stand for a missing value."""

import re

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.findings.table_sample import MISSING, TableSample
from tenfold.spec.names import listing
from tenfold.spec.scores import Finding

FEWEST_ROWS = 2
FEWEST_ROUND = 5
FEWEST_LEVELS = 4
MANY_LEVELS = 20
MOST_CODES = 4
_NINES = re.compile(r"-?(9+[6-9](\.9+)?|8{3,}|7{3,})|-[789]|-9\.9+")
_ROUND_AND_NEGATIVE = re.compile(r"-[1-9]0*")


def _written(value: float) -> str:
    return f"{value:.15g}"


def _codes_at_start(levels: Floats, counts: Floats) -> list[str]:
    """The first of a column's distinct values, taken from either end, if they stand apart."""
    codes: list[str] = []
    for at, code in enumerate(map(_written, levels[:MOST_CODES].tolist())):
        rest, rows = levels[at + 1 :], counts[: at + 1].sum()
        has_nines = _NINES.fullmatch(code)
        if len(rest) < FEWEST_LEVELS or not (has_nines or _ROUND_AND_NEGATIVE.fullmatch(code)):
            break
        codes.append(code)
        gap, span = abs(rest[0] - levels[at]), abs(rest[-1] - rest[0])
        is_far = gap >= span * (0.5 if has_nines else 2) and gap > 1
        # Among amounts that are never negative, a common -1 needs no gap.
        is_only_negative = levels[at] < 0 <= rest.min() and rows >= FEWEST_ROUND
        is_out_of_line = gap > 1 or rows > 2 * counts[at + 1]
        if (is_far and rows >= (FEWEST_ROWS if has_nines else FEWEST_ROUND)) or (
            is_only_negative and is_out_of_line and len(rest) >= MANY_LEVELS
        ):
            return codes
    return []


def _codes(values: Floats) -> list[str]:
    levels, counts = np.unique(values, return_counts=True)
    sizes = counts.astype(np.float64)
    return _codes_at_start(levels, sizes) + _codes_at_start(levels[::-1], sizes[::-1])


def _may_be_code(value: float) -> bool:
    code = _written(value)
    return bool(_NINES.fullmatch(code) or _ROUND_AND_NEGATIVE.fullmatch(code))


def missing_code(sample: TableSample, target: str | None) -> Finding | None:
    data, found = sample.data, {}
    # One code in a thousand targets is enough to spoil a score, so all of them are read.
    if data.task == "regression" and any(map(_may_be_code, (data.y.min(), data.y.max()))):
        found[target or "the target"] = _codes(data.y)
    values = sample.ascending[: len(data.features)]
    highest = values.max(axis=1, where=values != MISSING, initial=-np.inf)
    for at, ends in enumerate(zip(values[:, 0].tolist(), highest.tolist(), strict=True)):
        if data.features[at].type == "number" and any(map(_may_be_code, ends)):
            found[data.features[at].name] = _codes(sample.present(at))
    found = {name: codes for name, codes in found.items() if codes}
    if not found:
        return None
    places = listing([f"{' and '.join(codes)} in {name!r}" for name, codes in found.items()])
    return Finding(
        code="missing_code",
        message=f"Some numbers stand apart from the rest of their column, as codes for a missing "
        f"value do: {places}. They are taken as measured, which spoils fits and scores. If they "
        "mean that there is no value, list them in read.missing.",
        columns=list(found),
        values=list(dict.fromkeys(code for codes in found.values() for code in codes)),
    )
