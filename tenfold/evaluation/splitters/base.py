"""The interface of a splitter."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, TypeVar

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.members import Members
from tenfold.spec.cv import Method
from tenfold.spec.limits import LIMITS
from tenfold.spec.problem import TenfoldError

Options = TypeVar("Options", bound=Method)


@dataclass(frozen=True)
class SplitSize:
    count: int
    test_rows: int
    """Over all folds. An estimate where it depends on the draw."""


@dataclass(frozen=True)
class Splitter(ABC, Generic[Options]):
    cv: Options
    data: Data
    members: Members

    @abstractmethod
    def measure(self) -> SplitSize:
        """Refuse what cannot be split this way, without drawing anything."""

    @abstractmethod
    def make(self) -> Folds:
        """The folds. `measure` has passed."""


def check_count(option: str, asked: int, folds_each: int = 1, stored_each: int = 0) -> None:
    """Refuse an option that asks for more folds, or more stored rows, than the limits allow."""
    by_folds = LIMITS.folds // folds_each
    largest = min(by_folds, LIMITS.stored_split_rows // stored_each) if stored_each else by_folds
    if asked <= largest:
        return
    if asked > by_folds:
        excess = f"makes {asked * folds_each:,} folds, and the limit is {LIMITS.folds:,}"
    else:
        excess = (
            f"stores {asked * stored_each:,} row assignments, "
            f"and the limit is {LIMITS.stored_split_rows:,}"
        )
    raise TenfoldError(
        "too_many_folds",
        f"{option} {asked} {excess}. The largest valid value is {largest}.",
        f"/cv/{option}",
    )
