"""The measured cost of some work, and how much of it makes one unit."""

from dataclasses import dataclass, field
from math import ceil
from statistics import fmean
from typing import Self

OWN_TASK_SECONDS = 0.2
# Long enough that a task's few milliseconds vanish; short enough that other jobs soon get a turn.
PACK_SECONDS = 0.3
SMALLEST_PACK_SECONDS = 0.03


@dataclass(frozen=True)
class Pace:
    """What one fold of a group of models takes."""

    seconds_per_fold: float
    own_seconds: dict[str, float] = field(default_factory=dict)
    """By a model's number: the part spent on it alone. The rest is shared."""

    @property
    def shared_seconds(self) -> float:
        return max(self.seconds_per_fold - sum(self.own_seconds.values()), 0)

    def of(self, models: list[int]) -> Self:
        """For only these models."""
        own = {str(at): self.own_seconds.get(str(at), 0.0) for at in models}
        return type(self)(self.shared_seconds + sum(own.values()), own)

    def for_others(self, models: list[int]) -> Self:
        """For models that are each taken to cost the mean of these."""
        each = fmean(self.own_seconds.values())
        own = dict.fromkeys(map(str, models), each)
        return type(self)(self.shared_seconds + each * len(own), own)

    def folds_in_unit(self, folds_left: int, slots: int) -> int:
        if self.seconds_per_fold > OWN_TASK_SECONDS:
            return 1
        # Packs shrink toward the end, so that workers finish together.
        fewest = ceil(SMALLEST_PACK_SECONDS / self.seconds_per_fold)
        return min(max(ceil(folds_left / slots), fewest), int(PACK_SECONDS / self.seconds_per_fold))

    def models_in_unit(self, models: list[int], other_seconds: float, slots: int) -> list[int]:
        """All, unless the fold would outlast the job's other work and leave slots idle."""
        pace = self.of(models)
        shared, own = pace.shared_seconds, pace.own_seconds
        # When every slot would end, if one more of them repeated the shared work.
        together = (other_seconds + pace.seconds_per_fold + shared) / slots
        room = max(together - shared, sum(own.values()) / slots)
        taken, seconds, left = set[int](), 0.0, 0.0
        for model in sorted(own, key=own.__getitem__, reverse=True):
            # Each goes to the side with more room, of this unit and of any one other.
            if not taken or room - seconds >= (sum(own.values()) - room - left) / max(slots - 1, 1):
                taken.add(int(model))
                seconds += own[model]
            else:
                left += own[model]
        saves_time = left > SMALLEST_PACK_SECONDS
        return [at for at in models if at in taken] if saves_time else models
