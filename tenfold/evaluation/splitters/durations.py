"""Stepping back along a timeline, by counts of timestamps or by ISO 8601 durations."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self

import numpy as np
from dateutil.relativedelta import relativedelta
from numpy.typing import NDArray

from tenfold.spec.cv import DURATION


def _span(duration: str) -> relativedelta:
    match = re.fullmatch(DURATION, duration)
    assert match is not None
    years, months, weeks, days, hours, minutes, seconds = map(int, match.groups("0"))
    time = relativedelta(weeks=weeks, days=days, hours=hours, minutes=minutes, seconds=seconds)
    return relativedelta(years=years, months=months) + time


@dataclass(frozen=True, eq=False)
class Edge:
    """The moment that lies `span` before a timestamp. What falls on it is on its earlier side.

    Spans add up before they are taken off, so that a short month does not shift all earlier edges.
    """

    dates: NDArray[np.datetime64]
    """Distinct and ascending."""
    anchor: int
    span: relativedelta = field(default_factory=relativedelta)

    def back(self, size: int | str) -> Self:
        if isinstance(size, str):
            return replace(self, span=self.span + _span(size))
        return type(self)(self.dates, self.passed() - 1 - size) if size else self

    def passed(self) -> int:
        """How many timestamps are on its earlier side."""
        if self.anchor < 0 or not self.span:
            return max(0, self.anchor + 1)
        date: datetime = self.dates[self.anchor].astype("datetime64[us]").item()
        try:
            # Whole months before the end of a month is the end of a month.
            ends_month = date == date + relativedelta(day=31)
            moment = date + (relativedelta(day=31 if ends_month else None) - self.span)
        except (OverflowError, ValueError):  # Before the year 1.
            return 0
        return int(self.dates.searchsorted(np.datetime64(moment), "right"))
