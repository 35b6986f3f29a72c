"""From a posted table to predictions that could have been made here."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Bools, Floats, Ints, offsets_of
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Batch
from tenfold.evaluation.metrics.registry import metric_named
from tenfold.execution.opened import OpenedJob
from tenfold.jobs.external.cells import class_position, class_positions, numbers
from tenfold.jobs.external.records import Records, splitter_order
from tenfold.spec.problem import TenfoldError

# Wide enough for single precision; and for a sum, for probabilities written to four places.
ROUNDING = 1e-6
SUM_ROUNDING = 1e-3
MOST_SECONDS = 1e8


def batch_from(
    table: Any, job: OpenedJob, candidate: Candidate, data: Data, folds: Folds, with_training: bool
) -> Batch:
    """`data` and `folds` are the job's own, or its final test's."""
    every = np.arange(folds.count)

    def checked(table: Any, rows: Ints, offsets: Ints, role: str) -> tuple[Predictions, _Columns]:
        records = Records(np.repeat(every, np.diff(offsets)), data.rows[rows])
        order = splitter_order(Records.of(table), records, role, data, folds, job.table.num_rows)
        posted = _Columns(table, order, records, data)
        if "actual" in table.column_names:
            posted.check_actual(data.y[rows])
        outputs = posted.target("predicted"), posted.proba(), posted.decision()
        return Predictions(every, offsets, rows, *outputs), posted

    train = None
    if with_training:
        is_training, offsets = _training_records(table), offsets_of(folds.train_sizes(every))
        if is_training.sum() != offsets[-1]:
            detail = (
                f"This job has train_scores, so send its {offsets[-1]:,} training records too, as "
                f"/splits lists them, with the role train. The file has {is_training.sum():,}."
            )
            raise TenfoldError("missing_rows", detail)
        rows = np.concatenate([folds.split(fold)[0] for fold in range(folds.count)])
        train, _ = checked(table.filter(is_training), rows, offsets, "train")
        table = table.filter(~is_training)
    test, posted = checked(table, *folds.tests(every), "test")
    _check_outputs(test, job.request.metrics)
    return Batch(candidate, test, posted.fit_seconds()[test.offsets[:-1]], train)


def _training_records(table: Any) -> Bools:
    if "role" not in table.column_names:
        return np.zeros(len(table), dtype=np.bool_)
    try:
        is_training = pc.equal(table["role"].cast(pa.string()), "train")
    except pa.ArrowException:
        raise _wrong_columns("The column 'role' must hold train or test.") from None
    return np.asarray(is_training.fill_null(False))


class _Columns:
    """A posted table's values, in the splitter's order."""

    def __init__(self, table: Any, order: Ints, records: Records, data: Data) -> None:
        self._table, self._order, self._records = table, order, records
        self._classes = data.classes

    def _finite(self, name: str, may_be_lowest: bool = False) -> Floats:
        values = numbers(self._table, name)[self._order]
        bad = ~np.isfinite(values) & ~(may_be_lowest & (values == -np.inf))
        fault = f"records have no finite number in {name!r}."
        self._records.refuse(bad, "invalid_prediction", fault, values)
        return values

    def fit_seconds(self) -> Floats:
        if "fit_seconds" not in self._table.column_names:
            return np.zeros(len(self._order))
        seconds = self._finite("fit_seconds")
        fault = f"records have a fit_seconds that does not lie between 0 and {MOST_SECONDS:g}."
        bad = (seconds < 0) | (seconds > MOST_SECONDS)
        self._records.refuse(bad, "invalid_prediction", fault, seconds)
        return seconds

    def target(self, name: str) -> NDArray[Any]:
        if not self._classes:
            return self._finite(name)
        return class_positions(self._table, name, self._classes)[self._order]

    def check_actual(self, truth: NDArray[Any]) -> None:
        slack = 0 if self._classes else ROUNDING * np.abs(truth).max()
        actual = self.target("actual")
        fault = (
            "records have an actual that is not the dataset's target, so they may be for other "
            "rows. Count rows from 0, in the dataset's own order."
        )
        wrong = (actual < truth - slack) | (actual > truth + slack)
        self._records.refuse(wrong, "actual_mismatch", fault)

    def _by_class(self, kind: str) -> dict[int, str]:
        """The column for each class. With two classes, one column says it all."""
        names = [name for name in self._table.column_names if name.partition("_")[0] == kind]
        if names and not self._classes:
            raise _wrong_columns(f"{names[0]!r} has no meaning in regression. Remove it.")
        found = {self._class_of(name): name for name in names}
        enough = {1, 2} if len(self._classes) == 2 else {len(self._classes)}
        if names and (len(found) != len(names) or len(found) not in enough):
            raise _wrong_columns(
                f"The file has {', '.join(names[:20])}. "
                f"Send one {kind}_CLASS for each of the {len(self._classes)} classes."
            )
        return found

    def _class_of(self, name: str) -> int:
        if name == "decision":
            return 1  # As in scikit-learn, it rises toward the second class.
        return class_position(name.partition("_")[2], self._classes, name)

    def proba(self) -> Floats | None:
        if not (names := self._by_class("proba")):
            return None
        columns = {at: self._finite(name) for at, name in names.items()}
        for at, values in columns.items():
            fault = f"records have a {names[at]!r} that does not lie between 0 and 1."
            outside = np.abs(values - 0.5) > 0.5 + ROUNDING
            self._records.refuse(outside, "invalid_probabilities", fault, values)
        if len(columns) == 1:
            ((given, values),) = columns.items()
            columns[1 - given] = 1 - values
        proba = np.column_stack([columns[at] for at in sorted(columns)])
        sums = proba.sum(axis=1)
        fault = "records have probabilities that do not add up to 1."
        self._records.refuse(np.abs(sums - 1) > SUM_ROUNDING, "invalid_probabilities", fault, sums)
        return proba

    def decision(self) -> Floats | None:
        if not (names := self._by_class("decision")):
            return None
        if len(self._classes) == 2:
            toward = {at: self._finite(name) for at, name in names.items()}
            with np.errstate(over="ignore"):
                return np.nan_to_num(np.subtract(toward.get(1, 0.0), toward.get(0, 0.0)))
        # -inf stands for a class that a fold's training rows lacked.
        columns = [self._finite(names[at], may_be_lowest=True) for at in sorted(names)]
        return np.column_stack(columns)


def _wrong_columns(detail: str) -> TenfoldError:
    return TenfoldError("invalid_prediction_columns", detail)


def _check_outputs(held: Predictions, metrics: list[str]) -> None:
    for name in metrics:
        needs = metric_named(name).needs
        served_by_decision = needs == "decision_or_proba" and held.decision is not None
        if needs != "prediction" and held.proba is None and not served_by_decision:
            wanted = "proba_CLASS" if needs == "proba" else "proba_CLASS or decision"
            detail = f"This job scores {name}, which needs {wanted} columns. Add them."
            raise TenfoldError("metric_needs_output", detail)
