"""The model to ship: tuned and fitted on all the rows that were cross-validated, as a file."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import numpy as np
from pydantic import JsonValue

from tenfold.evaluation.analyses.base import FinishedRuns, JobSize, ModelAnalysis, Work
from tenfold.evaluation.analyses.runs import Collector, PreparedJob, Run, View
from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.learners.learner import FittedModel
from tenfold.evaluation.learners.saving import model_file
from tenfold.spec.analyses import ModelReport
from tenfold.spec.base import Params
from tenfold.spec.dataset import ReadOptions
from tenfold.spec.problem import TenfoldError

STORED_RUN = "final_model/fit"
CHECKED_ROWS = 200
MOST_BYTES = 500_000_000


class FinalModelReport(ModelReport):
    params: Params
    """With those that `tune` chose on all the rows."""
    threshold: float | None
    rounds: int | None = None
    """With `early_stopping`: the boosting rounds that it kept."""
    sha256: str
    bytes: int
    rows: int
    """How many it was fitted on."""
    columns: list[str]
    """Those that it needs in order to predict."""
    extra_types: list[str]
    """A plugin's types, which `load_model` opens only if it is given them as `trusted`."""


class _OneFit(Folds):
    """Trains on every row. Its test rows only check the file, and no score comes from them."""

    count, trains_on_rest = 1, False

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows
        self._checked = np.arange(0, n_rows, max(1, n_rows // CHECKED_ROWS))

    def split(self, fold: int) -> tuple[Ints, Ints]:
        return np.arange(self.n_rows), self._checked

    def tests(self, folds: Ints) -> tuple[Ints, Ints]:
        return self._checked, np.array([0, len(self._checked)])

    def train_sizes(self, folds: Ints) -> Ints:
        return np.full(len(folds), self.n_rows)


class AllRows(View):
    def apply(self, job: PreparedJob) -> tuple[Data, Folds]:
        return job.data, _OneFit(len(job.data))


class ModelFile(Collector):
    """The file is stored with the run's predictions, so it is reused and deleted as they are."""

    read: ReadOptions

    def collect(self, model: FittedModel, data: Data, test_rows: Ints) -> JsonValue:
        content, saved, extra_types = model_file(model, self.read, test_rows)
        if len(content) > MOST_BYTES:
            raise ValueError(f"Its file has {len(content):,} bytes; the limit is {MOST_BYTES:,}.")
        report: dict[str, Any] = {
            "params": model.learner.spec.params,
            "threshold": saved.threshold,
            "rounds": model.rounds,
            "sha256": sha256(content).hexdigest(),
            "bytes": len(content),
            "rows": len(data),
            "columns": saved.feature_names_in_.tolist(),
            "extra_types": extra_types,
        }
        return {"report": report, "file": b64encode(content).decode()}


def file_in(collected: Mapping[str, Any]) -> bytes:
    return b64decode(collected["file"])


class FinalModel(ModelAnalysis):
    def runs(self, job: PreparedJob, finished: FinishedRuns) -> list[Run]:
        read = ReadOptions.model_validate_json(job.table.schema.metadata[b"read"])
        return [Run("fit", [self.candidate(finished)], AllRows(), ModelFile(read=read))]

    def report(self, job: PreparedJob, finished: FinishedRuns) -> FinalModelReport:
        [run] = self.runs(job, finished)
        [model] = finished[run]
        if model.error is not None:
            cause = model.error.detail.removeprefix("Fold 0 failed: ")
            detail = f"{model.candidate.name!r} could not be fitted on all rows and saved: {cause}"
            raise TenfoldError(model.error.code, detail, status=model.error.status)
        return FinalModelReport(model=model.candidate.name, **model.collected()[0]["report"])

    def work(self, size: JobSize) -> Work:
        return Work(fits=1, values=0)
