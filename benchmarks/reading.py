"""Reading a CSV file into a snapshot, against `pandas.read_csv`.

Our time covers the whole of an upload's reading: hashing, typing, and writing the snapshot to
disk durably. Each reading has a new process, and its memory is the growth of that process's peak.
"""

import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from threading import Event, Thread

import numpy as np
import pandas as pd
import psutil

from tenfold.datasets.snapshots import snapshot_file
from tenfold.datasets.store import Store
from tenfold.settings import Settings

MB = 10**6
REPEATS = 3
BLOCK_ROWS = 100_000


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


def with_tenfold(path: Path) -> None:
    settings = Settings(home=path.with_name("home"), store_url=None)
    snapshot_file(path, path.name, None, Store(settings), settings)


def measured(read, path: Path) -> tuple[float, int]:
    process, done = psutil.Process(), Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    (watcher := Thread(target=watch)).start()
    start = time.perf_counter()
    try:
        read(path)
        seconds = time.perf_counter() - start
    finally:
        done.set()
        watcher.join()
    return seconds, max(sizes) - sizes[0]


def medians(read, path: Path, repeats: int) -> tuple[float, float]:
    runs = []
    for _ in range(repeats):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            runs.append(pool.submit(measured, read, path).result())
        shutil.rmtree(path.with_name("home"), ignore_errors=True)
    seconds, memory = np.median(runs, axis=0)
    return seconds, memory


def main(small: int = 100 * MB, large: int = 1000 * MB) -> None:
    print("| CSV | Time / pandas | Peak memory / file | pandas' / file | Time a byte / smaller |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for make, sizes in ((numbers, [small]), (digits, [small]), (mixed, [small, large])):
            frame, paces = make(np.random.default_rng(0)), []
            for size in sizes:
                write(frame, path, size)
                repeats = REPEATS if size == small else 1
                theirs, their_memory = medians(with_pandas, path, repeats)
                ours, memory = medians(with_tenfold, path, repeats)
                paces.append(ours / size)
                growth = "" if size == small else f"{paces[-1] / paces[0]:.2f}"
                print(
                    f"| {make.__name__}, {size // MB:,} MB | {ours / theirs:.2f} "
                    f"| {memory / size:.1f} | {their_memory / size:.1f} | {growth} |"
                )


if __name__ == "__main__":
    main()
