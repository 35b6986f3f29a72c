"""Immutable tables in the store, named by what they were read from."""

import hashlib
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from tenfold.datasets.sources import check_source
from tenfold.datasets.store import Store
from tenfold.settings import Settings
from tenfold.spec.dataset import ColumnInfo, DatasetRef, ReadOptions, Snapshot


def snapshot_file(
    path: Path, filename: str, options: ReadOptions | None, store: Store, settings: Settings
) -> Snapshot:
    data = path.read_bytes()
    key = hashlib.sha256(data).hexdigest()
    table = (pa.parquet.read_table if data[:4] == b"PAR1" else pa.csv.read_csv)(path)
    kinds = {"int64": "number", "double": "number", "bool": "boolean"}
    schema = pa.schema(
        pa.field(
            f.name,
            f.type if str(f.type) in kinds else pa.string(),
            metadata={"type": kinds.get(str(f.type), "category")},
        )
        for f in table.schema
    )
    with store.writing(_file(key)) as draft, pa.ipc.new_file(str(draft), schema) as writer:
        writer.write_table(table.cast(schema).combine_chunks())
    columns = [
        ColumnInfo(name=f.name, type=f.metadata[b"type"].decode(), missing=table[f.name].null_count)
        for f in schema
    ]
    return Snapshot(key=key, sha256=key, rows=table.num_rows, columns=columns)


def snapshot_source(ref: DatasetRef, store: Store, settings: Settings) -> Snapshot:
    check_source(ref, settings)
    return snapshot_file(Path(ref.uri or ""), "", ref.read, store, settings)


def open_snapshot(key: str, store: Store) -> pa.Table:
    with pa.memory_map(str(store.local(_file(key)))) as file:
        return pa.ipc.open_file(file).read_all()


def snapshot_exists(key: str, store: Store) -> bool:
    return store.exists(_file(key))


def remove_snapshot(key: str, store: Store) -> None:
    store.remove(_file(key))


def _file(key: str) -> str:
    return f"snapshots/{key}.arrow"
