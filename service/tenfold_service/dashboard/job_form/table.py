"""What the form asks of a dataset's rows: the kind of its target, and how they would be split."""

from dataclasses import dataclass, field
from functools import lru_cache

from tenfold.datasets.snapshots import open_snapshot
from tenfold.db.deployment import Deployment
from tenfold.evaluation.core.data import Column
from tenfold.evaluation.core.target import classes_of, infer_task, positive_class
from tenfold.evaluation.splitters import make_folds, measure, set_aside, settle
from tenfold.evaluation.validation.auto_split.methods import check_options, concrete
from tenfold.evaluation.validation.resolve import load_rows
from tenfold.evaluation.validation.roles import with_true_names
from tenfold.jobs.bounded import bounded
from tenfold.jobs.datasets import find_dataset
from tenfold.spec.base import Label, Task
from tenfold.spec.cv import keeps_copies_together
from tenfold.spec.dataset import Dataset
from tenfold.spec.names import ColumnNames
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest
from tenfold.storage.store import Store
from tenfold_service.dashboard.split_roles import SplitRoles, sample_of

SECONDS = 20
FOLDS_SHOWN, CELLS_SHOWN = 6, 60
MOST_ROWS_DRAWN = 20_000_000
"""Rows times random splits, past which a picture is not worth its cost."""


@dataclass(frozen=True)
class Table:
    snapshot: str
    dataset: Dataset = field(compare=False)
    deployment: Deployment = field(compare=False)


def find_table(deployment: Deployment, project: str, dataset_id: str) -> Table:
    with deployment.database.reading() as connection:
        row = find_dataset(connection, project, dataset_id)
    return Table(row.snapshot, Dataset.model_validate(row, from_attributes=True), deployment)


@dataclass(frozen=True)
class Target:
    task: Task | None
    """None where it could be classes or quantities."""
    values: int = 0
    """How many distinct ones it has. Those of a quantity are not counted."""
    classes: tuple[Label, ...] = ()
    """If there are two: the one that is positive by default, then the other."""


def _target(store: Store, snapshot: str, name: str) -> Target:
    table = open_snapshot(snapshot, store)
    name = ColumnNames(table.column_names).match(name, "/dataset/target")
    column = Column.of(table.select([name]).drop_null(), name)
    try:
        task = infer_task(column)
    except TenfoldError:
        return Target(None, len(column.levels))
    if task == "regression":
        return Target(task)
    if len(column.levels) != 2:
        return Target(task, len(column.levels))
    classes = classes_of(column)
    return Target(task, 2, classes[::-1] if positive_class(column, classes, None) else classes)


@lru_cache(64)
def target_of(table: Table, name: str) -> Target:
    return bounded(table.deployment, _target, table.snapshot, name, seconds=SECONDS)


def _split(store: Store, snapshot: str, request_json: str) -> SplitRoles | int:
    request, table = JobRequest.model_validate_json(request_json), open_snapshot(snapshot, store)
    check_options(request.cv, request.dataset)
    request = with_true_names(request, table)
    if not keeps_copies_together(request.cv):  # Only copies need the features.
        request.dataset.features = [request.dataset.target]
    data = load_rows(request, table)
    cv = settle(concrete(request.cv, data), data)
    final_test = set_aside(cv, data)
    evaluated = data if final_test is None else data.take(final_test.split(0)[0])
    count = measure(cv, evaluated).count
    if cv.draws_at_random() and count * len(data) > MOST_ROWS_DRAWN:
        return count
    folds = make_folds(cv, evaluated)
    return sample_of(request.dataset, data, folds, final_test, FOLDS_SHOWN, CELLS_SHOWN)


@lru_cache(64)
def split_of(table: Table, request_json: str) -> SplitRoles | int:
    """The folds that the job would make, or only their number if they are too large to draw."""
    return bounded(table.deployment, _split, table.snapshot, request_json, seconds=SECONDS)
