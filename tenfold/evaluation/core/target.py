"""What a target column means: numbers or classes, and which class is the positive one."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from tenfold.evaluation.core.data import Column
from tenfold.spec.base import Label, Task
from tenfold.spec.limits import LIMITS
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError

MOST_AMBIGUOUS_VALUES = 20
MISSING_IN_R = "NA"
AFFIRMATIVE = frozenset({"yes", "y", "true", "t", "1"})
NEGATIVE = frozenset({"no", "n", "false", "f", "0", "-1"})


def _target_error(target: Column, why: str, code: str = "unsuitable_target") -> TenfoldError:
    return TenfoldError(code, f"The target {target.name!r} {why}", "/dataset/target")


def _are_integers(values: Any) -> bool:
    return bool((values == np.round(values)).all())


def infer_task(target: Column) -> Task:
    if target.type != "number":
        return "regression" if target.type == "datetime" else "classification"
    # The first rows usually settle it, without sorting a long column.
    if len(np.unique(target.numbers[:1000])) > MOST_AMBIGUOUS_VALUES:
        return "regression"
    values = target.levels
    if len(values) <= 2:
        return "classification"
    if len(values) <= MOST_AMBIGUOUS_VALUES and _are_integers(values):
        raise _target_error(
            target,
            f"has {len(values)} whole-number values, which could be classes or quantities. "
            "Set task to classification or regression, or name an estimator.",
            "ambiguous_task",
        )
    return "regression"


def refuse_ambiguous_label(table: Any, name: str) -> None:
    """The reader keeps `NA` among labels, as it may be Namibia. In a target, a guess would
    either score a class that does not exist or drop one that does."""
    target, notes = Column.of(table, name), table.field(name).metadata
    if target.is_numeric or b"declared" in notes or b"problem" in notes:
        return
    if count := pc.sum(pc.equal(target.source, MISSING_IN_R)).as_py():
        why = (
            f"is {MISSING_IN_R!r} in {count:,} of its rows, which could be a class or no value. "
            f"To leave those rows out, list {MISSING_IN_R!r} in read.missing. To score it as a "
            f"class, declare {name!r} a category in read.types."
        )
        raise _target_error(target, why, "ambiguous_target")


def check_target(target: Column, task: Task) -> None:
    if target.type == "datetime":
        raise _target_error(
            target, "holds dates. Predict a number, such as a duration, or a class."
        )
    if task == "regression":
        if not target.is_numeric:
            raise _target_error(
                target,
                f"holds labels such as {target.levels[0]!r}, and regression needs numbers. "
                "Use a classifier, or read the column as a number with read.types.",
            )
        return
    values = target.levels
    if len(values) < 2:
        raise _target_error(target, f"has the one class {classes_of(target)[0]!r}; two are needed.")
    if target.type == "number" and len(values) > 2 and not _are_integers(values):
        raise _target_error(target, "holds fractions, not classes. Use regression.")
    if len(values) > LIMITS.classes:
        raise _target_error(
            target,
            f"has {len(values):,} classes; the limit is {LIMITS.classes:,}. "
            "Check that it is the right column, and not an id or a quantity.",
        )


def classes_of(target: Column) -> tuple[Label, ...]:
    values = target.levels.tolist()
    if all(
        isinstance(value, float) and value.is_integer() and abs(value) < 2**63 for value in values
    ):
        return tuple(int(value) for value in values)
    return tuple(values)


def _as_text(label: Label) -> str:
    return str(int(label) if isinstance(label, float) and label.is_integer() else label).casefold()


def find_class(label: Label, classes: tuple[Label, ...]) -> int | None:
    """The position of a label as a caller would write it: 1, "1" and "1.0" are one class."""
    if label in classes:
        return classes.index(label)
    alike = [at for at, known in enumerate(classes) if _as_text(known) == _as_text(label)]
    if len(alike) == 1:
        return alike[0]
    try:
        return classes.index(float(str(label)))
    except ValueError:
        return None


def positive_class(target: Column, classes: tuple[Label, ...], wanted: Label | None) -> int | None:
    pointer = "/dataset/positive_label"
    if len(classes) != 2:
        if wanted is not None:
            detail = f"positive_label {wanted!r} has no effect: it needs a target of two classes."
            raise TenfoldError("no_effect", detail, pointer)
        return None
    if wanted is None:
        for at, (label, other) in enumerate((classes, classes[::-1])):
            if _as_text(label) in AFFIRMATIVE and _as_text(other) in NEGATIVE:
                return at
        first, last = np.bincount(target.codes)
        return int(last <= first)
    if (position := find_class(wanted, classes)) is None:
        hint = suggestion(str(wanted), [str(each) for each in classes])
        raise TenfoldError("unknown_label", f"The target has no class {wanted!r}. {hint}", pointer)
    return position
