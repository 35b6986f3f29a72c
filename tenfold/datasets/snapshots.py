"""Immutable tables in the store, named by what they were read from and how."""

import hashlib
import json
from pathlib import Path

import pyarrow as pa

from tenfold.datasets.errors import check_bytes
from tenfold.datasets.formats.columnar import read_parquet
from tenfold.datasets.formats.registry import check_options, read_file
from tenfold.datasets.sources import check_source, source_of
from tenfold.datasets.sources.base import Copier, LocalCopy
from tenfold.datasets.table import typed_table
from tenfold.machine import usable_cores
from tenfold.settings import Settings
from tenfold.spec.dataset import ColumnInfo, DatasetRef, ReadOptions, Snapshot
from tenfold.spec.problem import TenfoldError
from tenfold.storage.store import Store

# Raise this with any change that makes the same bytes give another table.
READER_VERSION = 2
# Below this size, starting threads takes longer than they save.
THREADED_BYTES = 1 << 20


def snapshot_file(
    path: Path, filename: str, options: ReadOptions | None, store: Store, settings: Settings
) -> Snapshot:
    """Reads a file. Its content tells its format; `filename` is for messages."""
    check_bytes(path.stat().st_size, settings.max_dataset_bytes)
    with path.open("rb") as file:
        copy = LocalCopy("file", hashlib.file_digest(file, "sha256").hexdigest(), {"": path})
    with store.scratch() as scratch:
        return _snapshot_file(copy, filename, options or ReadOptions(), scratch, store, settings)


def snapshot_upload(
    store: Store, upload: LocalCopy, filename: str, options: ReadOptions, settings: Settings
) -> Snapshot:
    """For a process that reads nothing else meanwhile, and a file in its own scratch folder."""
    path = upload.files[""]
    pa.set_cpu_count(usable_cores() if path.stat().st_size > THREADED_BYTES else 1)
    return _snapshot_file(upload, filename, options, path.parent, store, settings)


def _snapshot_file(
    copy: LocalCopy,
    filename: str,
    options: ReadOptions,
    scratch: Path,
    store: Store,
    settings: Settings,
) -> Snapshot:
    try:
        return _snapshot(copy, options, scratch, store, settings)
    except TenfoldError as error:
        if not filename or error.problem.code not in ("unsupported_format", "unreadable_file"):
            raise
        raise TenfoldError(error.problem.code, f"{filename!r}: {error}") from None


def snapshot_source(ref: DatasetRef, store: Store, settings: Settings) -> Snapshot:
    check_source(ref, settings)
    with store.scratch() as scratch:
        copy = source_of(ref).fetch(ref, Copier(scratch, settings))
        if ref.sha256 not in (None, copy.sha256):
            raise TenfoldError(
                "sha256_mismatch",
                f"The data's hash is {copy.sha256}, not {ref.sha256}: it has changed. "
                "Restore it, or leave out dataset.sha256 to run on it as it is.",
                "/dataset/sha256",
            )
        return _snapshot(copy, ref.read or ReadOptions(), scratch, store, settings)


def open_snapshot(key: str, store: Store) -> pa.Table:
    """The table, mapped into memory: processes on one host share its pages."""
    with pa.memory_map(str(store.local(snapshot_store_key(key)))) as file:
        try:
            return pa.ipc.open_file(file).read_all()
        except (pa.ArrowInvalid, OSError):
            detail = (
                f"The store's file {snapshot_store_key(key)!r} is damaged. To repair it, upload "
                "the original again, or run a job on its source without dataset.sha256."
            )
            raise TenfoldError("snapshot_damaged", detail, status=409) from None


def snapshot_key(sha256: str, options: ReadOptions, kind: str = "file") -> str:
    recipe = [READER_VERSION, kind, sha256, options.to_json()]
    return hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()


def is_whole(store: Store, key: str) -> bool:
    return _stored(key, store) is not None


def snapshot_exists(key: str, store: Store) -> bool:
    return store.exists(snapshot_store_key(key))


def remove_snapshot(key: str, store: Store) -> None:
    store.remove(snapshot_store_key(key))


def snapshot_store_key(key: str) -> str:
    return f"snapshots/{key}.arrow"


def _stored(key: str, store: Store) -> pa.Table | None:
    """None if it is absent or damaged, so that it is written anew."""
    try:
        return open_snapshot(key, store) if snapshot_exists(key, store) else None
    except TenfoldError as error:
        if error.problem.code in ("snapshot_damaged", "store_file_missing"):
            return None
        raise


def _snapshot(
    copy: LocalCopy, options: ReadOptions, scratch: Path, store: Store, settings: Settings
) -> Snapshot:
    key = snapshot_key(copy.sha256, options, copy.kind)
    if (table := _stored(key, store)) is None:
        if copy.kind == "folder":
            check_options(options, "Parquet")
            cells = read_parquet(copy.files, settings.max_dataset_bytes)
        else:
            cells = read_file(copy.files[""], options, scratch, settings.max_dataset_bytes)
        table = typed_table(cells, options)
        with (
            store.writing(snapshot_store_key(key), provisional=True) as path,
            pa.ipc.new_file(str(path), table.schema) as writer,
        ):
            writer.write_table(table)
    return Snapshot(
        key=key,
        sha256=copy.sha256,
        rows=table.num_rows,
        columns=list(map(_column_info, table.schema, table.columns)),
        read=ReadOptions.model_validate_json(table.schema.metadata[b"read"]),
    )


def _column_info(field: pa.Field, values: pa.ChunkedArray) -> ColumnInfo:
    return ColumnInfo(
        name=field.name,
        type=field.metadata[b"type"].decode(),
        missing=values.null_count,
        problem=json.loads(field.metadata.get(b"problem", "null")),
    )
