"""The inside of a fit process: run each step that the worker sends, and send back the answer."""

import gc
import os
import signal
import sys
import traceback
from multiprocessing import parent_process
from multiprocessing.connection import Connection
from typing import Any

from threadpoolctl import threadpool_limits

from tenfold.execution.workspace import Workspace
from tenfold.settings import Settings
from tenfold.spec.problem import TenfoldError
from tenfold_workers.steps import ProcessStep

IDLE_SECONDS = 5


def _exit_with_parent() -> None:
    """Linux sends SIGIO, which ends even a native call, when the worker's end of a pipe closes."""
    parent = parent_process()
    if sys.platform == "linux" and parent is not None:
        import fcntl

        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)


def _answer(workspace: Workspace, step: ProcessStep[Any]) -> tuple[str, Any]:
    try:
        return "done", step.run(workspace)
    except TenfoldError as error:
        return "refused", error
    except MemoryError:
        return "memory", None
    except Exception:
        return "bug", traceback.format_exc()


def serve(pipe: Connection, settings: Settings) -> None:
    # Ctrl-C and a service manager signal the whole group; the worker decides what stops.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    os.dup2(2, 1)  # A verbose estimator must not write into the output of `tenfold run --json`.
    _exit_with_parent()
    threadpool_limits(1)
    gc.freeze()
    workspace = Workspace(settings)
    try:
        pipe.send(("done", None))
        while True:
            if not pipe.poll(IDLE_SECONDS):
                workspace.clear()
            pipe.send(_answer(workspace, pipe.recv()))
    except (EOFError, ConnectionError):
        return
