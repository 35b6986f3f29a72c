"""Seeing a job through: fit whatever it awaits from here, and tell it if that stops."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from threading import Event, Thread
from time import monotonic, sleep
from typing import Any, cast

import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from tenfold_client.documents import JobDocument, Json
from tenfold_client.errors import (
    Conflict,
    InvalidRequest,
    JobFailed,
    TenfoldError,
    Unavailable,
)
from tenfold_client.frames import download_frame
from tenfold_client.job import CANCEL_SECONDS, WATCHED_POLL_SECONDS, Job
from tenfold_client.own.estimators import seeded
from tenfold_client.own.fitting import FoldFailed, fit_fold
from tenfold_client.own.models import OwnModel
from tenfold_client.own.table import JobTable
from tenfold_client.results.progress import ShowProgress, Watcher, printable, watching
from tenfold_client.transport import Transport, segment

BEAT_SECONDS = 2.0
# Short at first, as most jobs have their folds within moments.
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.01, 2.0
MOST_DETAIL = 2000
RESUMABLE = (KeyboardInterrupt, SystemExit, Unavailable)


class OwnFits:
    def __init__(
        self,
        transport: Transport,
        job: Job,
        frame: pd.DataFrame,
        models: list[OwnModel],
        n_jobs: int | None,
    ) -> None:
        self._transport, self._job, self._frame, self._n_jobs = transport, job, frame, n_jobs
        self._models = {model.name: model for model in models}
        self._path = f"/v1/jobs/{segment(job.id)}"
        self._meanwhile = Job(transport, job.document)
        """The job as the heartbeat's thread last saw it."""
        self._first_error: BaseException | None = None

    def run(self, progress: ShowProgress, check: bool, heartbeat: float, resumable: bool) -> Job:
        """With `resumable`, an interruption leaves the job waiting for the program's next run."""
        try:
            with watching(progress) as show, self._beating(min(BEAT_SECONDS, heartbeat / 8)):
                self._until_ended(show)
        except BaseException as error:
            if not (resumable and isinstance(error, RESUMABLE)):
                said = f": {error}" if str(error) else "."
                detail = f"Its caller stopped on {type(error).__name__}{said}"
                with suppress(TenfoldError):
                    self._report(detail, {}, retry_seconds=0, timeout=CANCEL_SECONDS)
            raise
        try:
            return self._job.check() if check else self._job
        except JobFailed as failed:
            raise failed from self._first_error

    def _until_ended(self, show: Watcher | None) -> None:
        job, pause = self._job, FIRST_POLL_SECONDS
        longest = WATCHED_POLL_SECONDS if show else LONGEST_POLL_SECONDS
        while not job.ended:
            awaited = self._beat() if job.document["waiting_for"] else []
            if fit := next((each for each in awaited if each["model"] in self._models), None):
                self._fit(self._models[fit["model"]], fit["final_test"], show)
                pause = FIRST_POLL_SECONDS
                continue
            until = monotonic() + pause
            job.refresh(wait=pause)
            if show:
                show(job.document)
            if not job.ended:  # A service that is shutting down answers at once.
                sleep(max(0, until - monotonic()))
            pause = min(1.3 * pause, longest)

    def _beat(self, **options: Any) -> list[Json]:
        answer = self._transport.call("POST", f"{self._path}/external/heartbeat", **options)
        return cast(list[Json], answer["awaited"])

    @contextmanager
    def _beating(self, seconds: float) -> Iterator[None]:
        stopped = Event()

        def beat() -> None:
            while not stopped.wait(seconds):
                # RuntimeError: the client was closed just now.
                with suppress(TenfoldError, RuntimeError):
                    self._beat(retry_seconds=0, timeout=5 * BEAT_SECONDS)
                    self._meanwhile.refresh()

        Thread(target=beat, name="tenfold-heartbeat", daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    @cached_property
    def _table(self) -> JobTable:
        def download(end: str, **query: Any) -> pd.DataFrame:
            return download_frame(self._transport, f"{self._path}/{end}", **query)

        setup = self._transport.get(f"{self._path}/external")
        if not self._job.document["progress"]["total"]:  # It does not yet show what `auto` chose.
            self._job.refresh()
        return JobTable(self._frame, self._job.document, setup, download)

    def _fit(self, model: OwnModel, final_test: bool, show: Watcher | None) -> None:
        table, folds = self._table, []
        self._meanwhile.document = self._job.document
        try:
            for fold in self._folds(model, final_test):
                folds.append(fold)
                if self._meanwhile.ended:
                    self._job.refresh()
                    return
                if show:
                    show(_with_own_folds(self._meanwhile.document, 0 if final_test else len(folds)))
        except FoldFailed as failed:
            self._fail(model, final_test, str(failed), failed.__cause__)
            return
        try:
            self._job.post_predictions(table.records(model, folds), model.name, final_test)
        except Conflict:  # It has ended, or another run of this program was quicker.
            self._job.refresh()
        except InvalidRequest as refusal:
            self._fail(model, final_test, f"Its predictions were refused: {refusal}", refusal)

    def _folds(self, model: OwnModel, final_test: bool) -> Iterator[Any]:
        inputs = self._table.inputs(model, final_test)
        seed = self._job.document["request"]["cv"].get("seed") or 0
        try:
            prototype, splits = seeded(model.estimator, seed), self._table.splits(final_test)
            tasks = (delayed(fit_fold)(prototype, inputs, *split) for split in splits)
            yield from Parallel(self._n_jobs, return_as="generator")(tasks)
        except (FoldFailed, TenfoldError):
            raise
        except Exception as error:  # It cannot be pickled, or it killed its process.
            raise FoldFailed(f"Its folds could not run: {type(error).__name__}: {error}") from error

    def _fail(
        self, model: OwnModel, final_test: bool, detail: str, cause: BaseException | None
    ) -> None:
        self._first_error = self._first_error or cause
        self._report(detail, {"model": model.name, "final_test": final_test})

    def _report(self, detail: str, which: Json, **options: Any) -> None:
        failure = which | {"detail": printable(" ".join(detail.split()))[:MOST_DETAIL]}
        path = f"{self._path}/external/failure"
        self._job.document = self._transport.call("POST", path, json=failure, **options)


def _with_own_folds(job: JobDocument, done: int) -> JobDocument:
    """The service counts a model's folds only once they have all been posted."""
    progress = job["progress"].copy()
    progress["done"] = min(progress["done"] + done, progress["total"])
    progress["eta_seconds"] = None
    return {**job, "progress": progress, "waiting_for": None}
