"""A prepared job's data and folds, opened from the store."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tenfold.datasets.snapshots import open_snapshot
from tenfold.evaluation.core.candidates import Candidate, candidates_of
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.validation.auto_split.choosing import SplitChoice
from tenfold.evaluation.validation.resolve import load_rows
from tenfold.execution.messages import JobRef
from tenfold.spec.request import JobRequest
from tenfold.storage.job_files import read_folds
from tenfold.storage.store import Store

FOLDS_FILE = "folds.npz"
FINAL_TEST_FILE = "final-test.npz"
SPLIT_CHOICE_FILE = "split-choice.json"


@dataclass
class OpenedJob:
    ref: JobRef
    store: Store

    @cached_property
    def request(self) -> JobRequest:
        return JobRequest.model_validate(self.ref.request)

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
    def split_choice(self) -> SplitChoice:
        key = self.ref.file(SPLIT_CHOICE_FILE)
        if not self.store.exists(key):
            return SplitChoice()
        return SplitChoice.model_validate_json(self.store.local(key).read_bytes())

    def work(self, slots: int = 1, threads: int = 1) -> RunContext:
        request = self.request
        return RunContext(
            self.data,
            self.folds,
            request.metrics,
            request.seed,
            request.train_scores,
            slots,
            threads,
        )
