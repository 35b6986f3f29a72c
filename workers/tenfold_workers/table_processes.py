"""The processes in which the API reads tables. They share one allowance of memory."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING, Any

import psutil

from tenfold.machine import usable_memory
from tenfold.settings import Settings
from tenfold.spec.problem import TenfoldError
from tenfold.storage.store.folder import reporting_faults
from tenfold_workers.fit_process import FitProcess, Interrupted
from tenfold_workers.steps import ProcessStep

if TYPE_CHECKING:
    from tenfold.execution.workspace import Workspace

# A process that has grown by more is replaced, since an idle one counts against no allowance.
KEPT_BYTES = 128 << 20


@dataclass(frozen=True)
class _Call(ProcessStep[Any]):
    action: Callable[..., Any]
    arguments: tuple[Any, ...]

    def run(self, workspace: "Workspace") -> Any:
        with reporting_faults():  # A scratch folder can fill up too.
            return self.action(workspace.store, *self.arguments)


class _TableProcess(FitProcess):
    is_expendable = True

    def __init__(self, settings: Settings, must_stop: Callable[["_TableProcess"], bool]) -> None:
        super().__init__(settings, slots=1)
        self._must_stop = must_stop
        self._at_start = self.grown = 0

    def start(self) -> None:
        before = self._process
        super().start()
        if self._process is not before:
            self._at_start = self._held()

    def is_worth_keeping(self) -> bool:
        return self._process is not None and self._held() - self._at_start < KEPT_BYTES

    def _held(self) -> int:
        with suppress(psutil.Error):
            memory = psutil.Process(self._process.pid).memory_info()
            return int(memory.rss - getattr(memory, "shared", 0))
        return 0

    def _is_too_much(self, used: int) -> bool:
        self.grown = used - self._at_start
        return self._must_stop(self)


class TableProcesses:
    """Gives each calling thread a process, and keeps it warm for the next."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._allowance = settings.read_memory_bytes or usable_memory() // 2
        self._idle: list[_TableProcess] = []
        self._busy: set[_TableProcess] = set()
        self._second_try = Lock()
        self._favoured: _TableProcess | None = None
        self._closed = False

    def call(self, action: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
        """`action(store, *arguments)`. One that others crowd out runs again, ahead of them."""
        step, deadline = _Call(action, arguments), monotonic() + seconds
        try:
            process = self._idle.pop()
        except IndexError:
            process = _TableProcess(self._settings, self._must_stop)
        try:
            try:
                return self._run(process, step, seconds)
            except Interrupted as stopped:
                if _code(stopped) != "out_of_memory" or process.grown > self._allowance:
                    raise
            if not self._second_try.acquire(timeout=max(deadline - monotonic(), 0)):
                raise _refusal("fold_timeout", self._allowance, seconds)
            try:
                self._favoured = process
                return self._run(process, step, deadline - monotonic())
            finally:
                self._favoured = None
                self._second_try.release()
        except Interrupted as stopped:
            raise _refusal(_code(stopped), self._allowance, seconds) from None
        finally:
            if process.is_worth_keeping() and not self._closed:
                self._idle.append(process)
            else:
                process.stop()

    def close(self) -> None:
        """A busy process stops when it is next looked at."""
        self._closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop().stop()

    def _run(self, process: _TableProcess, step: _Call, seconds: float) -> Any:
        process.grown = 0
        self._busy.add(process)
        try:
            return process.call(step, seconds, lambda: not self._closed)
        finally:
            self._busy.remove(process)

    def _must_stop(self, process: _TableProcess) -> bool:
        """When together they pass the allowance, the largest gives way."""
        busy = self._busy.copy()
        if process.grown > self._allowance:
            return True
        if process is self._favoured or sum(each.grown for each in busy) <= self._allowance:
            return False
        return all(each.grown <= process.grown for each in busy if each is not self._favoured)


def _code(stopped: Interrupted) -> str | None:
    return stopped.cause.code if stopped.cause else None


def _refusal(code: str | None, allowance: int, seconds: float) -> TenfoldError:
    remedy = "Use fewer rows or columns, or raise"
    if code == "out_of_memory":
        detail = f"The table needs more than {allowance >> 20:,} MiB of memory."
        detail = f"{detail} {remedy} TENFOLD_READ_MEMORY_BYTES."
        return TenfoldError("read_out_of_memory", detail, status=413)
    if code == "fold_timeout":
        detail = f"The table was not read within {seconds:g} seconds."
        detail = f"{detail} {remedy} TENFOLD_READ_TIMEOUT_SECONDS."
        return TenfoldError("read_timeout", detail, status=413)
    if code == "fit_crashed":
        detail = "The file cannot be read: its reader crashed. Export or send it again."
        return TenfoldError("unreadable_file", detail)
    detail = "The process that read the table was stopped from outside. Try again."
    return TenfoldError("read_interrupted", detail, status=503)
