"""The engine for predictions that already exist: an earlier job's, or those a caller posted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.base import Batch, Engine, ModelGroup, RunContext
from tenfold.queue.work import REUSE, PendingWork
from tenfold.spec.base import Params
from tenfold.spec.problem import TenfoldError
from tenfold.storage.job_files import NOTES, read_batch, read_batches
from tenfold.storage.store import Store

TRAINING = -1
"""In a posted file, the model number under which the training rows' predictions lie."""


class ReplayEngine(Engine):
    """Runs work whose `sources` hold its folds, and perhaps others."""

    name = "replay"

    def __init__(self, store: Store, work: PendingWork) -> None:
        self._store = store
        self._sources = {model: (stored, files) for model, stored, files in work.sources or ()}
        self._can_refit = work.engine == REUSE

    def plan(self, context: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        stored = [candidate for candidate in candidates if candidate.index in self._sources]
        return [ModelGroup(stored, context.folds.count)]

    def run(
        self, context: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch]:
        for candidate in candidates:
            stored_as, files = self._sources[candidate.index]
            try:
                batches = read_batches(self._store, files, stored_as, candidate)
                if context.train_scores and candidate.spec.external:
                    train = read_batch(self._store, files[0], TRAINING, candidate).test
                    batches = [replace(batch, train=train) for batch in batches]
                yield from _within(batches, folds)
            except TenfoldError as error:
                # The earlier job may have been deleted since: then its folds are declined.
                if not (self._can_refit and error.problem.code == "store_file_missing"):
                    raise


def _within(batches: list[Batch], folds: Ints) -> Iterator[Batch]:
    """A race takes a round's folds alone, so that reuse does not change what it reports."""
    for batch in batches:
        held = batch.test.folds
        at = np.flatnonzero(folds.take(np.searchsorted(folds, held), mode="clip") == held)
        if len(at) == len(held):
            yield batch
        elif len(at):
            by_fold = {name: getattr(batch, name) for name in NOTES if name != "warnings"}
            notes: Params = {name: each and [each[n] for n in at] for name, each in by_fold.items()}
            yield replace(
                batch, test=batch.test.select(at), fit_seconds=batch.fit_seconds[at], **notes
            )
