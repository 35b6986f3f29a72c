"""Reading a CSV file, against `pandas.read_csv`.

"Reading" ends where pandas does, with a typed table in memory. A "snapshot" also hashes the file
and writes the table to disk durably. Each run has a new process, the three take turns, and memory
is the growth of that process's peak.
"""

import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from threading import Event, Thread

import numpy as np
import pandas as pd
import psutil

from benchmarks.measuring import duration, print_header, print_row, timed
from tenfold.datasets.formats.registry import read_file
from tenfold.datasets.snapshots import snapshot_file
from tenfold.datasets.table import typed_table
from tenfold.settings import Settings
from tenfold.spec.dataset import ReadOptions
from tenfold.storage.store import Store

MB = 10**6
REPEATS = 5
BLOCK_ROWS = 100_000

MAX_BYTES = Settings.model_fields["max_dataset_bytes"].default


def numbers(random: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(random.normal(size=(BLOCK_ROWS, 20)).round(5)).add_prefix("x")


def mixed(random: np.random.Generator) -> pd.DataFrame:
    rows = BLOCK_ROWS
    frame = numbers(random).iloc[:, :6]
    return frame.assign(
        income=np.where(random.random(rows) < 0.1, np.nan, random.lognormal(10, 1, rows).round(2)),
        visits=random.poisson(30, rows),
        city=random.choice(["Oslo", "Lima", "Addis Ababa", "São Paulo", "Hanoi"], rows),
        customer=[f"C{number}" for number in random.integers(10**7, size=rows)],
        joined=np.datetime64("2015-01-01") + random.integers(3000, size=rows),
        active=random.random(rows) < 0.5,
    )


def digits(random: np.random.Generator) -> pd.DataFrame:
    """The worst case for memory: two bytes in the file become eight in the table."""
    return pd.DataFrame(random.integers(10, size=(BLOCK_ROWS, 20))).add_prefix("x")


def write(frame: pd.DataFrame, path: Path, size: int) -> None:
    """The frame's rows, over and over, until the file has that size."""
    header, _, block = frame.to_csv(index=False).encode().partition(b"\n")
    with path.open("wb") as file:
        file.write(header + b"\n")
        while (left := size - file.tell()) > 0:
            file.write(block[: block.find(b"\n", left) + 1 or None])


def with_pandas(path: Path) -> None:
    pd.read_csv(path)


def into_table(path: Path) -> None:
    options = ReadOptions()
    typed_table(read_file(path, options, path.parent, MAX_BYTES), options)


def into_snapshot(path: Path) -> None:
    settings = Settings(home=path.with_name("home"), store_url=None)
    snapshot_file(path, path.name, None, Store(settings), settings)


def measured(read, path: Path) -> tuple[float, int]:
    process, done = psutil.Process(), Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    (watcher := Thread(target=watch)).start()
    try:
        seconds, _ = timed(lambda: read(path))
    finally:
        done.set()
        watcher.join()
    return seconds, max(sizes) - sizes[0]


def in_new_process(read, path: Path) -> tuple[float, int]:
    shutil.rmtree(path.with_name("home"), ignore_errors=True)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measured, read, path).result()


def compare(name: str, path: Path, repeats: int) -> None:
    readers = (with_pandas, into_table, into_snapshot)
    rounds = [[in_new_process(read, path) for read in readers] for _ in range(repeats)]
    (theirs, their_memory), (reading, _), (snapshot, memory) = np.median(rounds, axis=0)
    size = path.stat().st_size
    print_row(
        f"{name}, {size // MB:,} MB",
        f"{reading / theirs:.2f}",
        f"{snapshot / theirs:.2f}",
        duration(snapshot / size * 100 * MB),
        f"{memory / size:.1f}",
        f"{their_memory / size:.1f}",
    )


def main(small: int = 100 * MB, large: int = 1000 * MB) -> None:
    print_header(
        "CSV",
        "Reading / pandas",
        "Snapshot / pandas",
        "Snapshot, per 100 MB",
        "Peak memory / file",
        "pandas' / file",
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for make, size in ((numbers, small), (digits, small), (mixed, small), (mixed, large)):
            write(make(np.random.default_rng(0)), path, size)
            compare(make.__name__, path, REPEATS if size == small else 1)


if __name__ == "__main__":
    main()
