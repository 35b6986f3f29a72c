"""A job: waiting for it, and taking its results."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from time import monotonic, sleep
from typing import TYPE_CHECKING, Literal, Self

from tenfold_client.documents import JobDocument, Json, Status
from tenfold_client.errors import (
    AnalysisFailed,
    GateNotPassed,
    JobCancelled,
    JobFailed,
    NotFound,
    TenfoldError,
    WaitTimeout,
)
from tenfold_client.frames import as_parquet, download_frame, frame_of
from tenfold_client.request.sources import LocalData, as_body
from tenfold_client.results import tables
from tenfold_client.results.notebook import leaderboard_html
from tenfold_client.results.progress import ShowProgress, watching
from tenfold_client.results.segments import SEGMENT_COLUMNS, segment_rows
from tenfold_client.transport import Transport, segment

if TYPE_CHECKING:
    import pandas as pd

# The service answers a poll as soon as the job ends, so these only set how fresh progress is.
WATCHED_POLL_SECONDS = 0.25
UNWATCHED_POLL_SECONDS = 20.0
SHORTEST_POLL_SECONDS = 0.1
RESPONSE_SECONDS = 30.0
CANCEL_SECONDS = 3.0


class Job:
    """A job as it last was. `document` is all of its JSON."""

    def __init__(self, transport: Transport, document: JobDocument) -> None:
        self._transport = transport
        self.document = document

    def __repr__(self) -> str:
        return f"<Job {self.id} {self.status}>"

    def _repr_html_(self) -> str:
        return leaderboard_html(self.document)

    def __getstate__(self) -> Json:
        """Schedulers pickle errors, and with them the job. Its key and connection stay behind."""
        return {"document": self.document}

    @property
    def id(self) -> str:
        return self.document["id"]

    @property
    def _path(self) -> str:
        return f"/v1/jobs/{segment(self.id)}"

    @property
    def status(self) -> Status:
        return self.document["status"]

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")

    def wait(
        self, timeout: float | None = None, *, progress: ShowProgress = None, check: bool = True
    ) -> Self:
        """Return once the job has ended. With `check`, raise unless it succeeded and passed."""
        deadline = monotonic() + (math.inf if timeout is None else timeout)
        with watching(progress) as show:
            longest = WATCHED_POLL_SECONDS if show else UNWATCHED_POLL_SECONDS
            while not self.ended:
                asked = monotonic()
                self._poll(max(0, min(longest, deadline - asked)), deadline - asked)
                if show:
                    show(self.document)
                if not self.ended and monotonic() >= deadline:
                    detail = f"Job {self.id} is still {self.status} after {timeout:g} seconds."
                    raise WaitTimeout(self, "wait_timeout", detail)
                if not self.ended:
                    # A service that is shutting down answers at once.
                    sleep(max(0, asked + SHORTEST_POLL_SECONDS - monotonic()))
        return self.check() if check else self

    def check(self) -> Self:
        """Raise if the job failed, was cancelled, or did not pass its gate."""
        error, gate = self.document["error"], self.document["gate"]
        if self.status == "cancelled":
            why = f" {error['detail']}" if error else ""
            raise JobCancelled(self, "cancelled", f"Job {self.id} was cancelled.{why}")
        if error:
            raise JobFailed(self, error["code"], error["detail"])
        if gate and not gate["passed"]:
            reasons = " ".join(each["reason"] for each in gate["checks"] if not each["passed"])
            raise GateNotPassed(self, "gate_not_passed", reasons)
        return self

    def refresh(self, wait: float = 0) -> Self:
        """With `wait`, the service holds its answer for up to so long, until the job ends."""
        self._poll(wait, math.inf)
        return self

    def _poll(self, wait: float, retry_seconds: float) -> None:
        self.document = self._transport.call(
            "GET",
            self._path,
            {"wait": round(wait, 3)},
            retry_seconds=retry_seconds,
            timeout=wait + RESPONSE_SECONDS,
        )

    def cancel(self) -> Self:
        self.document = self._transport.call("POST", f"{self._path}/cancel")
        return self

    @contextmanager
    def cancelling(self, *errors: type[BaseException]) -> Iterator[Self]:
        """Try once to cancel the job, if one of these ends the block."""
        try:
            yield self
        except errors:
            if not self.ended:
                with suppress(TenfoldError):
                    path = f"{self._path}/cancel"
                    self.document = self._transport.call(
                        "POST", path, retry_seconds=0, timeout=CANCEL_SECONDS
                    )
            raise

    def delete(self) -> None:
        self._transport.call("DELETE", self._path)

    def score(self, metric: str | None = None, model: str | None = None) -> float | None:
        """The `value` of a metric. The defaults are the first metric and the best model."""
        scored = [
            result for result in tables.ranked(self.document) if model in (None, result["model"])
        ]
        if not scored:
            detail = f"Job {self.id} ({self.status}) has no scores for {model or 'any model'}."
            for result in tables.stopped(self.document):
                detail += f" {tables.why_stopped(result)}" if result["model"] == model else ""
            raise NotFound("no_scores", detail)
        scores = scored[0]["scores"]
        if metric is not None and metric not in scores:
            detail = f"Job {self.id} has {', '.join(scores)}, not {metric!r}."
            raise NotFound("unknown_metric", detail)
        return scores[metric or tables.metric_names(self.document)[0]]["value"]

    def results(self) -> "pd.DataFrame":
        """A row for each model and metric, with its interval and baseline."""
        return frame_of(tables.result_rows(self.document), tables.RESULT_COLUMNS)

    def comparisons(self) -> "pd.DataFrame":
        return frame_of(tables.comparison_rows(self.document), tables.COMPARISON_COLUMNS)

    def folds(self, model: str | None = None) -> "pd.DataFrame":
        """A row for each model and finished fold, with a column for each metric."""
        folds = self._transport.items(f"{self._path}/folds", model=model)
        return frame_of([tables.fold_row(fold) for fold in folds])

    def predictions(self, model: str | None = None) -> "pd.DataFrame":
        """Held-out predictions. `row` is a position in the data, as `iloc` takes it."""
        return download_frame(self._transport, f"{self._path}/predictions", model=model)

    def splits(self, fold: int | None = None) -> "pd.DataFrame":
        """Each fold's training and test rows. Waits until the job has made them."""
        while not (self.document["progress"]["total"] or self.ended):
            self._poll(WATCHED_POLL_SECONDS, math.inf)
        if not self.document["progress"]["total"]:
            self.check()
        return download_frame(self._transport, f"{self._path}/splits", fold=fold)

    def post_predictions(
        self, predictions: LocalData, model: str | None = None, final_test: bool = False
    ) -> Self:
        """An external model's `fold`, `row`, `predicted` and any `proba_CLASS` or `decision`."""
        path, body = f"{self._path}/predictions", as_body(predictions, as_parquet)
        query = {"model": model, "final_test": final_test or None}
        self.document = self._transport.call("POST", path, query, source=body)
        return self

    def diagnostics(self, model: str | None = None, by: str | None = None) -> Json:
        found: Json = self._transport.get(f"{self._path}/diagnostics", model=model, by=by)
        return found

    def curve(
        self, kind: Literal["roc", "precision_recall", "calibration"], model: str | None = None
    ) -> "pd.DataFrame":
        """A row for each class and point. The first two kinds have each point's threshold."""
        report = self.diagnostics(model)
        if not report.get(kind):
            detail = " ".join([f"Job {self.id} has no {kind} curve.", *report["notes"]])
            raise NotFound("no_curve", detail)
        return frame_of(tables.curve_rows(report[kind]))

    def segments(self, by: str, model: str | None = None) -> "pd.DataFrame":
        """A row for each metric and segment of a column, with its gap to the other rows."""
        return frame_of(segment_rows(self.diagnostics(model, by)["by"]), SEGMENT_COLUMNS)

    def analysis(self, name: str) -> Json:
        """The report of one of the request's `analyses`. Raises if it failed, or is not there."""
        report: Json | None = self.document.get("analyses", {}).get(name)
        if report is None:
            is_asked = name in (self.document["request"].get("analyses") or {})
            why = (
                f"its status is {self.status}" if is_asked else "its `analyses` did not ask for it"
            )
            raise NotFound("no_analysis", f"Job {self.id} has no {name}: {why}.")
        if error := report.get("error"):
            raise AnalysisFailed(self, error["code"], f"{name} failed: {error['detail']}")
        return report

    def importance(self) -> "pd.DataFrame":
        """A row for each column, largest first. Positive means the model is worse without it."""
        return frame_of(
            tables.importance_rows(self.analysis("importance")), tables.IMPORTANCE_COLUMNS
        )

    def learning_curve(self) -> "pd.DataFrame":
        """A row for each training size and metric, with its interval and training score."""
        rows = tables.learning_curve_rows(self.analysis("learning_curve"))
        return frame_of(rows, tables.LEARNING_CURVE_COLUMNS)

    def permutation_test(self) -> "pd.DataFrame":
        """One row: the score, and how often a shuffled target does as well."""
        return frame_of([self.analysis("permutation_test")], tables.PERMUTATION_TEST_COLUMNS)

    def save_predictions(self, path: str | PathLike[str], model: str | None = None) -> None:
        """Stream to a file: Parquet if its name ends in `.parquet`, else CSV."""
        kind = "parquet" if Path(path).suffix.lower() == ".parquet" else "csv"
        self._transport.save(f"{self._path}/predictions", Path(path), model=model, format=kind)

    def save_model(self, path: str | PathLike[str]) -> None:
        """The `final_model`, as a skops file for `load_model`. Its SHA-256 is checked."""
        sha256 = self.analysis("final_model")["sha256"]
        self._transport.save(f"{self._path}/model", Path(path), sha256)

    def save_report(self, path: str | PathLike[str], by: str | None = None) -> None:
        """One self-contained HTML file. With `by`, it has the segments of that column."""
        self._transport.save(f"{self._path}/report", Path(path), by=by)
