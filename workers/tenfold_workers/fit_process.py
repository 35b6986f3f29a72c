"""A long-lived process that does the numerical work, and the loop that watches it.

Only a kill stops a native call, so limits and cancellation are enforced from outside.
"""

import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from time import monotonic
from typing import Any, cast

import psutil

from tenfold.machine import memory_fullness, usable_memory
from tenfold.queue.retries import RetryCause
from tenfold.settings import Settings
from tenfold_workers.spawning import CONTEXT, LOOP
from tenfold_workers.steps import ProcessStep, Returned

WATCH_SECONDS = 0.05


class Interrupted(Exception):
    """The step gave no answer, and its process is gone."""

    def __init__(self, cause: RetryCause | None) -> None:
        self.cause = cause


class StepBug(Exception):
    """A step raised something that is not the caller's fault. Holds the traceback."""


def _enter(pipe: Connection, settings: Settings) -> None:
    import_module(LOOP).serve(pipe, settings)


class FitProcess:
    is_expendable = False
    """If memory runs out before it can be stopped, Linux then kills this one first."""

    def __init__(self, settings: Settings, slots: int) -> None:
        self._settings = settings
        self._fair_memory = usable_memory() // (slots + 1)
        self._process: Any = None

    def start(self) -> None:
        if self._process is not None and self._process.is_alive():
            return
        self.stop()
        self._pipe, theirs = CONTEXT.Pipe()
        with theirs:
            process = CONTEXT.Process(target=_enter, args=(theirs, self._settings))
            process.start()
        self._process = process
        if self.is_expendable:
            with suppress(OSError):
                Path(f"/proc/{process.pid}/oom_score_adj").write_text("1000")
        self._pipe.recv()

    def stop(self) -> int | None:
        """Returns its exit code."""
        process, self._process = self._process, None
        if process is None:
            return None
        process.kill()
        process.join()
        self._pipe.close()
        return int(process.exitcode)

    def call(
        self, step: ProcessStep[Returned], seconds: float, wanted: Callable[[], bool]
    ) -> Returned:
        """Run a step. `wanted` is asked all the while, and False abandons the step."""
        try:
            self.start()
            self._pipe.send(step)
            deadline = monotonic() + seconds
            while not self._pipe.poll(WATCH_SECONDS):
                cause = self._over_limit(deadline, seconds)
                if cause or not wanted():
                    raise Interrupted(cause)
            kind, answer = self._pipe.recv()
        except (EOFError, OSError):
            raise Interrupted(_cause_of_death(self.stop())) from None
        except BaseException:
            self.stop()  # Left running, its answer would be taken for the next step's.
            raise
        if kind == "refused":
            raise answer
        if kind == "memory":
            self.stop()
            raise Interrupted(RetryCause.own_fault("out_of_memory", "The fit ran out of memory."))
        if kind == "bug":
            raise StepBug(answer)
        return cast(Returned, answer)

    def _over_limit(self, deadline: float, seconds: float) -> RetryCause | None:
        if monotonic() > deadline:
            detail = f"The fit ran past {seconds:g} seconds (TENFOLD_FOLD_TIMEOUT_SECONDS)."
            return RetryCause.own_fault("fold_timeout", detail)
        with suppress(psutil.Error):
            memory = psutil.Process(self._process.pid).memory_info()
            # Mapped snapshots are the kernel's to drop, so they do not count.
            used = memory.rss - getattr(memory, "shared", 0)
            if self._is_too_much(used):
                detail = f"The fit took {used >> 20:,} MiB of memory (TENFOLD_FOLD_MEMORY_BYTES)."
                return RetryCause.own_fault("out_of_memory", detail)
        return None

    def _is_too_much(self, used: int) -> bool:
        if self._settings.fold_memory_bytes is not None:
            return used > self._settings.fold_memory_bytes
        return used > self._fair_memory and memory_fullness() > 0.9


def _cause_of_death(exit_code: int | None) -> RetryCause:
    if exit_code in (None, 255) or (sys.platform != "win32" and exit_code == -signal.SIGKILL):
        detail = "The fit process was killed from outside, as the kernel does when memory runs out."
        return RetryCause("fit_killed", detail, cost=1)
    assert exit_code is not None
    how = signal.Signals(-exit_code).name if exit_code < 0 else f"exit status {exit_code}"
    return RetryCause.own_fault("fit_crashed", f"The fit process crashed with {how}.")
