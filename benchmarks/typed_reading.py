"""Taking a snapshot of a table that arrives typed, against the least that it could cost.

The copy hashes the file, loads it with pyarrow and writes it to the store, as a snapshot must.
Times are CPU time, over all threads.
"""

import hashlib
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from benchmarks.measuring import duration, print_header, print_row
from benchmarks.reading import digits, mixed, numbers
from tenfold.datasets.snapshots import snapshot_file
from tenfold.settings import Settings
from tenfold.storage.store import Store
from tenfold_client.frames import as_arrow, as_parquet

REPEATS = 5


def copy(path: Path, store: Store, settings: Settings) -> None:
    with path.open("rb") as file:
        hashlib.file_digest(file, "sha256")
    is_parquet = path.suffix == ".parquet"
    table = parquet.read_table(path) if is_parquet else pa.ipc.open_file(path).read_all()
    with store.writing("copy") as target, pa.ipc.new_stream(str(target), table.schema) as writer:
        writer.write_table(table)


def snapshot(path: Path, store: Store, settings: Settings) -> None:
    snapshot_file(path, path.name, None, store, settings)


def cpu_seconds(take, path: Path) -> float:
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home), store_url=None)
        store, start = Store(settings), time.process_time()
        take(path, store, settings)
        return time.process_time() - start


def compare(name: str, path: Path) -> None:
    rounds = [[cpu_seconds(take, path) for take in (copy, snapshot)] for _ in range(REPEATS)]
    least, ours = np.median(rounds, axis=0)
    print_row(name, duration(ours), f"{ours / least:.2f}")


def main(blocks: int = 10) -> None:
    print_header("Table", "Snapshot", "Snapshot / copy")
    for make in (numbers, digits, mixed):
        random = np.random.default_rng(0)
        table = pa.concat_tables(pa.table(make(random)) for _ in range(blocks))
        for kind, encode in {
            "Parquet": as_parquet,
            "a DataFrame": as_arrow,
        }.items():
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "table.parquet" if kind == "Parquet" else "table.arrow")
                path.write_bytes(b"".join(encode(table.to_pandas())))
                compare(f"{make.__name__}, {kind}", path)


if __name__ == "__main__":
    main()
