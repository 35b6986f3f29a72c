"""Where fit processes come from. Light to import, so that it can be set going first."""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import forkserver, resource_tracker
from typing import Any

import psutil

LOOP = "tenfold_workers.fit_loop"
STEP_MODULES = [
    *(f"tenfold.execution.{name}" for name in ("prepare", "plan", "run", "advance")),
    "tenfold.automation.gates.verdict",
]
COMMON_MODELS = ["sklearn.linear_model", "sklearn.ensemble"]
ENVIRONMENT = {
    "PYTHONSAFEPATH": "1",  # Or the fork server would import the working folder's statistics.py.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # glibc then keeps a fold's freed arrays for the next, which would otherwise fault them in anew.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}
# The fork server has only imported, never computed, so its children are safe, and start at once.
# macOS's system libraries do not survive a fork at all.
CONTEXT: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")


def _start_fork_server() -> None:
    store = ["s3fs"] if os.environ.get("TENFOLD_STORE_URL", "").startswith("s3://") else []
    CONTEXT.set_forkserver_preload([LOOP, *STEP_MODULES, *COMMON_MODELS, *store])
    usual = tempfile.gettempdir()
    # Its socket goes in the temporary folder, and a socket's path holds only 107 bytes.
    tempfile.tempdir = usual if len(os.fsencode(usual)) < 64 else "/tmp"
    try:
        forkserver.ensure_running()
    finally:
        tempfile.tempdir = usual


@contextmanager
def spawning() -> Iterator[None]:
    """Loads the fit processes' libraries on another core while this process starts."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    if CONTEXT.get_start_method() == "forkserver":
        _start_fork_server()
    try:
        yield
    finally:
        # multiprocessing's own helpers would outlive this process by a moment.
        helpers = psutil.Process().children()
        for helper in helpers:
            with suppress(psutil.NoSuchProcess):
                helper.kill()
        psutil.wait_procs(helpers, timeout=2)
        # From Python 3.12 it waits for this one at exit, and fails as it is no child any more.
        resource_tracker._resource_tracker._pid = None  # type: ignore[attr-defined]
