"""What `auto` does to each column. The plan follows from the columns alone, never the target."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Column, Data
from tenfold.spec.job import ColumnTreatment
from tenfold_client.model.derivations import TEXT_COMPONENTS, Derivation, turn

MAX_ONE_HOT_LEVELS = 40
MAX_ONE_HOT_CELLS = 250_000_000


@dataclass
class AutoPlan:
    """The inputs of each encoder, in the order of the output's columns."""

    numbers: list[Floats] = field(default_factory=list)
    """Filled with the median and standardised. NaN is missing; nothing is infinite."""
    missing: list[Ints] = field(default_factory=list)
    """For each number with gaps, codes of which only 0, for missing, gets a standardised column."""
    one_hot: list[Ints] = field(default_factory=list)
    """Codes from 0, with missing as the last."""
    target_encoded: list[Ints] = field(default_factory=list)
    texts: list[Column] = field(default_factory=list)
    derivations: list[Derivation] = field(default_factory=list)
    """How each of `numbers` was made."""
    names: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The columns behind `missing`, `one_hot` and `target_encoded`."""
    treatments: list[ColumnTreatment] = field(default_factory=list)

    def add_number(self, derivation: Derivation, values: Floats) -> None:
        self.derivations.append(derivation)
        self.numbers.append(derivation.apply(values))

    def add_codes(self, encoder: str, column: Column, codes: Ints) -> None:
        self.names[encoder].append(column.name)
        getattr(self, encoder).append(codes)


def plan_of(data: Data) -> AutoPlan:
    if AutoPlan not in data.memo:
        plan, most_levels = AutoPlan(), _most_one_hot_levels(data)
        for column in data.features:
            treatment = _place(column, data, plan, most_levels)
            plan.treatments.append(
                ColumnTreatment(column=column.name, type=column.type, treatment=treatment)
            )
        data.memo[AutoPlan] = plan
    known: AutoPlan = data.memo[AutoPlan]
    return known


def describe(data: Data) -> list[ColumnTreatment]:
    return plan_of(data).treatments


def _place(column: Column, data: Data, plan: AutoPlan, most_levels: int) -> str:
    """Give the column to its encoder, and say what that does."""
    if column.name in data.left_out:
        return "dropped: an id or a row number"
    if column.arrow.null_count == len(column.arrow):
        return "dropped: empty"
    if column.is_numeric:
        return _place_numbers(column, plan, flag_gaps=data.missing_indicators)
    levels = _level_count(column)
    if levels == 1:
        return "dropped: constant"
    if column.type == "text":
        plan.texts.append(column)
        return f"words weighted by TF-IDF, reduced to at most {TEXT_COMPONENTS} components"
    codes = np.where(column.codes < 0, levels - 1, column.codes)
    counted = f"{levels:,} levels{', one for missing' if column.arrow.null_count else ''}"
    if levels <= most_levels:
        plan.add_codes("one_hot", column, codes)
        return f"one-hot encoded: {counted}"
    plan.add_codes("target_encoded", column, codes)
    return f"target encoded, cross-fitted: {counted}"


def _place_numbers(column: Column, plan: AutoPlan, *, flag_gaps: bool) -> str:
    values = column.numbers
    gaps = len(values) - np.count_nonzero(np.isfinite(values))
    if gaps == len(values):
        return "dropped: no finite value"
    if gaps > column.arrow.null_count:
        values = np.where(np.isinf(values), np.nan, values)
    if not _varies(values):
        if not gaps:
            return "dropped: constant"
        plan.add_number(Derivation(column.name, "is_missing"), values)
        return "one value or missing: reduced to whether it is missing, standardised"
    plan.add_number(Derivation(column.name), values)
    done = ["as 0 and 1"] if column.type == "boolean" else []
    if column.type == "datetime":
        cycles = [cycle for cycle in ("year", "week", "day") if _varies(turn(values, cycle))]
        for cycle in cycles:
            plan.add_number(Derivation(column.name, "sin", cycle), values)
            plan.add_number(Derivation(column.name, "cos", cycle), values)
        done.append("as elapsed time" + "".join(f", cycle of the {name}" for name in cycles))
    if gaps:
        done.append(f"{gaps:,} missing or infinite filled with the median")
    if gaps and flag_gaps:
        plan.add_codes("missing", column, np.isfinite(values).astype(np.int64))
        done.append("with a missing indicator")
    return ", ".join([*done, "standardised"])


def _varies(values: Floats) -> bool:
    return bool(np.fmin.reduce(values) < np.fmax.reduce(values))


def _level_count(column: Column) -> int:
    return len(column.levels) + bool(column.arrow.null_count)


def _most_one_hot_levels(data: Data) -> int:
    """Lower than usual where a huge table's indicator columns would not fit in memory."""
    kept = (each for each in data.features if each.name not in data.left_out)
    levels = np.sort([_level_count(each) for each in kept if each.type == "category"])
    too_wide = levels[np.cumsum(levels) * len(data) > MAX_ONE_HOT_CELLS]
    return min(MAX_ONE_HOT_LEVELS, int(too_wide[0]) - 1) if len(too_wide) else MAX_ONE_HOT_LEVELS
