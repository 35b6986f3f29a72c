"""A prepared job's data and folds, opened from the store."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np

from tenfold.datasets.snapshots import open_snapshot
from tenfold.evaluation.analyses.registry import requested_analyses
from tenfold.evaluation.analyses.runs import Collector, Computation, View
from tenfold.evaluation.core.candidates import Candidate, candidates_of
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.engines.base import Engine, RunContext
from tenfold.evaluation.splitters import pack_folds
from tenfold.evaluation.validation.auto_split.choosing import SplitChoice
from tenfold.evaluation.validation.resolve import load_rows
from tenfold.execution.computing import ComputingEngine
from tenfold.queue.work import RunRef
from tenfold.spec.job import CROSS_VALIDATION
from tenfold.spec.request import JobRequest
from tenfold.storage.job_files import read_folds
from tenfold.storage.job_ref import JobRef
from tenfold.storage.store import Store

FOLDS_FILE = "folds.npz"
FINAL_TEST_FILE = "final-test.npz"
SPLIT_CHOICE_FILE = "split-choice.json"


@dataclass
class OpenedJob:
    ref: JobRef
    store: Store
    _latest_view: tuple[str, Data, Folds] | None = field(default=None, init=False)

    @property
    def request(self) -> JobRequest:
        return self.ref.request

    @cached_property
    def candidates(self) -> list[Candidate]:
        return candidates_of(self.request.models)

    @cached_property
    def table(self) -> Any:
        assert self.ref.snapshot is not None
        return open_snapshot(self.ref.snapshot, self.store)

    @cached_property
    def all_data(self) -> Data:
        """Every row that has a target, those of the final test too."""
        return load_rows(self.request, self.table)

    @cached_property
    def final_test(self) -> Folds | None:
        if self.request.cv.final_test_size is None:
            return None
        return read_folds(self.store, self.ref.file(FINAL_TEST_FILE))

    @cached_property
    def data(self) -> Data:
        """The rows that `folds` index."""
        final = self.final_test
        return self.all_data if final is None else self.all_data.take(final.split(0)[0])

    @cached_property
    def folds(self) -> Folds:
        return read_folds(self.store, self.ref.file(FOLDS_FILE))

    @cached_property
    def folds_hash(self) -> str:
        """Of its folds and its final test."""
        digest = sha256()
        for folds in (self.folds, self.final_test):
            for name, array in sorted(pack_folds(folds).items()) if folds else ():
                digest.update(f"{name} {array.dtype} {array.shape}".encode())
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    @cached_property
    def split_choice(self) -> SplitChoice:
        key = self.ref.file(SPLIT_CHOICE_FILE)
        if not self.store.exists(key):
            return SplitChoice()
        return SplitChoice.model_validate_json(self.store.local(key).read_bytes())

    def own_engines(self, run: RunRef) -> list[Engine]:
        """Empty, unless the run is a computation."""
        view = _view(run)
        return [ComputingEngine(self, view)] if isinstance(view, Computation) else []

    def keeps_training_scores(self, run: RunRef) -> bool:
        """Whether they go in the run's files, for an analysis to read."""
        if run.name != CROSS_VALIDATION:
            return _view(run).scores_training
        analyses = requested_analyses(self.request).values()
        return len(self.candidates) == 1 and any(each.wants_training_scores() for each in analyses)

    def context(self, run: RunRef, slots: int = 1, threads: int = 1) -> RunContext:
        # Engines keep their arrays with the data, so the units of a run must get the same object.
        if self._latest_view is None or self._latest_view[0] != run.name:
            self._latest_view = run.name, *_view(run).apply(self)
        request, (_, data, folds) = self.request, self._latest_view
        is_asked = request.train_scores and run.name == CROSS_VALIDATION
        train_scores = is_asked or self.keeps_training_scores(run)
        collect = Collector.unpack(run.collector).checked if run.collector else None
        return RunContext(
            data, folds, request.metrics, request.seed, train_scores, slots, threads, collect
        )


def _view(run: RunRef) -> View:
    return View.unpack(run.view) if run.view else View()
