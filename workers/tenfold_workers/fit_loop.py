"""The inside of a fit process: run each step that the worker sends, and send back the answer."""

import gc
import os
import signal
import traceback
from multiprocessing import parent_process
from multiprocessing.connection import Connection
from threading import Thread
from typing import Any

from threadpoolctl import threadpool_limits

from tenfold.jobs.steps.finish import finish
from tenfold.jobs.steps.prepare import plan, prepare
from tenfold.jobs.steps.run import run
from tenfold.jobs.steps.workspace import Workspace
from tenfold.settings import Settings
from tenfold.spec.problem import TenfoldError

STEPS: dict[str, Any] = {"prepare": prepare, "plan": plan, "run": run, "finish": finish}
IDLE_SECONDS = 5


def _exit_with_parent() -> None:
    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _answer(workspace: Workspace, step: str, arguments: tuple[Any, ...]) -> tuple[str, Any]:
    try:
        return "done", STEPS[step](workspace, *arguments)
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
    Thread(target=_exit_with_parent, daemon=True).start()
    threadpool_limits(1)
    gc.freeze()
    workspace = Workspace(settings)
    try:
        pipe.send(("done", None))
        while True:
            if not pipe.poll(IDLE_SECONDS):
                workspace.clear()
            pipe.send(_answer(workspace, *pipe.recv()))
    except (EOFError, ConnectionError):
        return
