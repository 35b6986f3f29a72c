"""One fit process beyond a worker's slots, for a job's last unit. It is the first to give way."""

from collections.abc import Callable

from tenfold.machine import memory_fullness
from tenfold.queue.retries import RetryCause
from tenfold_workers.fit_process import FitProcess, Interrupted
from tenfold_workers.steps import ProcessStep, Returned

# Both well under the fullness at which a slot's own process is stopped.
STARTS_BELOW, STOPS_ABOVE = 0.5, 0.7
GAVE_WAY = RetryCause("gave_way", "The spare process was stopped, so a slot runs its unit.", cost=0)


class SpareProcess(FitProcess):
    is_expendable = True

    def has_room(self) -> bool:
        return memory_fullness() < STARTS_BELOW

    def call(
        self, step: ProcessStep[Returned], seconds: float, wanted: Callable[[], bool]
    ) -> Returned:
        """Crowding may be to blame for any fault, so none uses up a try."""
        try:
            return super().call(step, seconds, wanted)
        except Interrupted as interruption:
            raise Interrupted(interruption.cause and GAVE_WAY) from None

    def _is_too_much(self, used: int) -> bool:
        return super()._is_too_much(used) or memory_fullness() > STOPS_ABOVE
