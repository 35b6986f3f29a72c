"""What a job takes over from the earlier runs of its series or schedule."""

from typing import Literal

from tenfold.spec.base import Label, Report


class SplitKind(Report):
    """What the folds keep apart. Scores are comparable only within one kind."""

    by: Literal["rows", "group", "time"]
    column: str | None = None
    """The group or time column."""


class Precedent(Report):
    """Each part applies only where the request leaves it open, and the table allows it."""

    positive_label: Label | None = None
    split: SplitKind | None = None
    copies_cross_folds: bool = False
    """Whether the series has been scoring copies of a row in different folds."""
