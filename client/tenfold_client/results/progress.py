"""Showing a job's progress, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from time import monotonic

from tenfold_client.documents import JobDocument

Watcher = Callable[[JobDocument], None]
ShowProgress = bool | Watcher | None
FIRST_LINE_SECONDS, LONGEST_SILENCE_SECONDS = 2, 60


@contextmanager
def watching(progress: ShowProgress) -> Iterator[Watcher | None]:
    """None shows progress only where someone is looking: in a terminal or a notebook."""
    if progress is True or (progress is None and _is_watched()):
        with progress_display("Queued") as watcher:
            yield watcher
    else:
        yield progress or None


def progress_display(first_words: str) -> AbstractContextManager[Watcher]:
    return _bar(first_words) if _is_watched() else nullcontext(_occasional_lines())


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def _occasional_lines() -> Watcher:
    """Progress for a log, which cannot show a bar: lines at growing intervals."""
    started = monotonic()
    due = started + FIRST_LINE_SECONDS

    def show(job: JobDocument) -> None:
        nonlocal due
        if monotonic() >= due and not job["finished_at"]:
            due = monotonic() + min(monotonic() - started, LONGEST_SILENCE_SECONDS)
            print(describe(job), file=sys.stderr, flush=True)

    return show


@contextmanager
def _bar(first_words: str) -> Iterator[Watcher]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    console = Console(stderr=True)
    columns = SpinnerColumn(), BarColumn(28), TextColumn("{task.description}", markup=False)
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task(first_words, total=None)

        def show(job: JobDocument) -> None:
            done, total = job["progress"]["done"], job["progress"]["total"]
            bar.update(task, description=describe(job), completed=done, total=total or None)

        yield show


def describe(job: JobDocument) -> str:
    progress = job["progress"]
    if not progress["total"]:
        words = "Reading the data" if job["status"] == "running" else job["status"].capitalize()
    else:
        words = f"{progress['done']:,} of {progress['total']:,} folds"
    if analysing := progress.get("analysing"):
        words += f", running {', '.join(analysing)}"
    if job["waiting_for"]:
        return f"{words}. Waiting for: {printable(job['waiting_for'])}"
    if seconds := round(progress["eta_seconds"] or 0):
        return f"{words}, about {timedelta(seconds=seconds)} left"
    return words


def printable(text: str) -> str:
    """Control characters are spelled out, so that a column's name cannot drive the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
