"""Running a native parser in a process of its own.

On a damaged file, such a parser can crash, loop or ask for all the memory there is.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

import pyarrow as pa

from tenfold.datasets.errors import damaged
from tenfold.datasets.formats.columnar import ArrowLoader
from tenfold.spec.dataset import ReadOptions
from tenfold.spec.problem import TenfoldError

Parser = Callable[[Path, ReadOptions, int], pa.Table]
REFUSED = 3
BASE_MEMORY = 2 << 30
MEMORY_FOR_A_BYTE = 200
BASE_SECONDS = 30
BYTES_IN_A_SECOND = 100_000
# Arrow's own allocator and BLAS's threads reserve memory that they never use.
ENVIRONMENT = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}


def isolated(
    parse: Parser, path: Path, options: ReadOptions, max_bytes: int, kind: str
) -> pa.Table:
    """Runs `parse` in a child process. A crash there is reported as a damaged file."""
    task = [f"{parse.__module__}:{parse.__name__}", str(path), options.to_json(), max_bytes]
    ended = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=json.dumps(task).encode(),
        env=os.environ | ENVIRONMENT,
        capture_output=True,
    )
    if ended.returncode == REFUSED:
        raise TenfoldError(*json.loads(ended.stdout))
    if ended.returncode:
        last_line = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        crashed = "its reader crashed, or ran out of time or memory"
        raise damaged(kind, last_line if ended.returncode == 1 else crashed)
    return ArrowLoader(max_bytes).arrow(pa.BufferReader(ended.stdout))


def _limit_resources(file_bytes: int) -> None:
    with suppress(ImportError, ValueError):  # Not every system has these limits.
        import resource

        for name, limit in (
            (resource.RLIMIT_CORE, 0),
            (resource.RLIMIT_CPU, BASE_SECONDS + file_bytes // BYTES_IN_A_SECOND),
            (resource.RLIMIT_DATA, BASE_MEMORY + file_bytes * MEMORY_FOR_A_BYTE),
        ):
            resource.setrlimit(name, (limit, limit))


def _main() -> int:
    parser, path, options, max_bytes = json.load(sys.stdin)
    _limit_resources(Path(path).stat().st_size)
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # What a library prints is no part of the answer.
        try:
            table = resolve_name(parser)(Path(path), ReadOptions(**options), max_bytes)
        except TenfoldError as error:
            answer.write(json.dumps(error.args).encode())
            return REFUSED
        with pa.ipc.new_stream(answer, table.schema) as writer:
            writer.write_table(table)
    return 0


if __name__ == "__main__":
    sys.exit(_main())
