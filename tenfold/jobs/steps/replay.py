"""The engine for predictions that already exist: an earlier job's, or those a caller posted."""

from collections.abc import Iterator, Sequence

from tenfold.datasets.store import Store
from tenfold.evaluation.arrays import Ints
from tenfold.evaluation.candidates import Candidate
from tenfold.evaluation.engines.base import Batch, Bundle, Engine, Work
from tenfold.jobs.files import read_batch
from tenfold.jobs.lanes import REUSE, Lane
from tenfold.spec.problem import TenfoldError


class ReplayEngine(Engine):
    """Runs a lane whose `sources` hold exactly its folds."""

    name = "replay"

    def __init__(self, store: Store, lane: Lane) -> None:
        self._store = store
        self._sources = {model: (stored, files) for model, stored, files in lane.sources or ()}
        self._can_refit = lane.engine == REUSE

    def plan(self, work: Work, candidates: Sequence[Candidate]) -> list[Bundle]:
        stored = [candidate for candidate in candidates if candidate.index in self._sources]
        return [Bundle(stored, work.folds.count)]

    def run(self, work: Work, candidates: Sequence[Candidate], folds: Ints) -> Iterator[Batch]:
        for candidate in candidates:
            stored_as, files = self._sources[candidate.index]
            try:
                yield from [read_batch(self._store, key, stored_as, candidate) for key in files]
            except TenfoldError as error:
                # The earlier job may have been deleted since: then its folds are declined.
                if not (self._can_refit and error.problem.code == "store_file_missing"):
                    raise
