"""A job's files in the store: its plan of folds, and its predictions."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Batch
from tenfold.evaluation.splitters import pack_folds, unpack_folds
from tenfold.storage.store import Store

# One record batch of one row for each model, so that a model is read without touching the others.
# An empty list is an output that the model lacks or, for `rows`, the same as the first model's.
PREDICTIONS = pa.schema(
    {
        "folds": pa.large_list(pa.int64()),
        "offsets": pa.large_list(pa.int64()),
        "rows": pa.large_list(pa.int64()),
        "numbers": pa.large_list(pa.float64()),
        "classes": pa.large_list(pa.int64()),
        "proba": pa.large_list(pa.float64()),
        "decision": pa.large_list(pa.float64()),
        "fit_seconds": pa.large_list(pa.float64()),
        "notes": pa.large_string(),
    }
)
NOTES = ("chosen_params", "rounds", "warnings", "collected")
# Linux allows a process about 65,000 maps, and a job can have more files than that.
SMALLEST_MAPPED_BYTES = 1 << 18


def write_folds(store: Store, key: str, folds: Folds) -> None:
    with store.writing(key) as path, path.open("wb") as file:
        np.savez(file, allow_pickle=False, **pack_folds(folds))


def read_folds(store: Store, key: str) -> Folds:
    with np.load(store.local(key), allow_pickle=False) as arrays:
        return unpack_folds(dict(arrays))


def _record(batch: Batch, first: Batch) -> Any:
    test = batch.test
    arrays = vars(test) | {"fit_seconds": batch.fit_seconds}
    if batch is not first and np.array_equal(test.rows, first.test.rows):
        del arrays["rows"]
    arrays["numbers" if test.predicted.dtype.kind == "f" else "classes"] = test.predicted
    cells = []
    for field in list(PREDICTIONS)[:-1]:
        values = arrays.get(field.name)
        flat = pa.array([] if values is None else values.ravel(), field.type.value_type)
        cells.append(pa.LargeListArray.from_arrays([0, len(flat)], flat))
    notes = json.dumps({name: getattr(batch, name) for name in NOTES})
    return pa.record_batch([*cells, [notes]], schema=PREDICTIONS)


def write_batches(store: Store, key: str, batches: Sequence[Batch]) -> None:
    schema = PREDICTIONS.with_metadata({"models": json.dumps([b.candidate.index for b in batches])})
    with store.writing(key) as path, pa.ipc.new_file(str(path), schema) as writer:
        for batch in batches:
            writer.write_batch(_record(batch, batches[0]))


def _open(store: Store, key: str) -> Any:
    path = store.local(key)
    try:
        opener = pa.memory_map if path.stat().st_size >= SMALLEST_MAPPED_BYTES else pa.OSFile
        return opener(str(path))
    except FileNotFoundError:  # Deleted just now: the store says so, or fetches it again.
        return _open(store, key)


def read_batch(store: Store, key: str, model: int, candidate: Candidate) -> Batch:
    """What the file holds for its `model`, credited to `candidate`."""
    with _open(store, key) as file:
        reader = pa.ipc.open_file(file)
        record = reader.get_batch(json.loads(reader.schema.metadata[b"models"]).index(model))
        held = {name: record[name].values.to_numpy() for name in PREDICTIONS.names[:-1]}
        if not len(held["rows"]):
            held["rows"] = reader.get_batch(0)["rows"].values.to_numpy()
    n_rows = len(held["rows"])

    def scores(flat: Any) -> Any:
        return flat if len(flat) == n_rows else flat.reshape(n_rows, -1) if len(flat) else None

    predicted = held["numbers"] if len(held["numbers"]) else held["classes"]
    test = Predictions(
        held["folds"],
        held["offsets"],
        held["rows"],
        predicted,
        scores(held["proba"]),
        scores(held["decision"]),
    )
    return Batch(candidate, test, held["fit_seconds"], **json.loads(record["notes"][0].as_py()))


def read_batches(
    store: Store, keys: Iterable[str], model: int, candidate: Candidate
) -> list[Batch]:
    return [read_batch(store, key, model, candidate) for key in store.prefetched(list(keys))]


def read_predictions(store: Store, keys: Iterable[str], candidate: Candidate) -> Predictions:
    batches = read_batches(store, keys, candidate.index, candidate)
    return Predictions.joined([batch.test for batch in batches])
