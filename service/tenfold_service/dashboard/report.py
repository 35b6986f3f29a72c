"""A job as one HTML file to send, put together from the pages' own parts."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from importlib.resources import files

from fastapi import Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from tenfold.db.deployment import Deployment
from tenfold.jobs import documents, exports
from tenfold.jobs.bounded import PAST_A_LIMIT
from tenfold.spec.base import Params
from tenfold.spec.job import Job
from tenfold.spec.problem import Problem, TenfoldError
from tenfold_service.dashboard.formats import file_name
from tenfold_service.dashboard.leaderboard import Leaderboard
from tenfold_service.dashboard.rendering import TEMPLATES
from tenfold_service.dashboard.split_roles import split_roles

MOST_METRICS = 8
STYLESHEETS = ("layout.css", "parts.css")


def report_of(deployment: Deployment, project: str, job_id: str, by: str | None) -> Response:
    from tenfold_service.dashboard.plots import analyses, diagnostics, scores, segments, splits

    job = documents.get_job(deployment, project, job_id).parsed()
    if job.finished_at is None:
        detail = f"Job {job.id} is {job.status}. It has a report once it has ended."
        raise TenfoldError("job_not_ready", detail, status=409)
    boards = [Leaderboard.of(job, metric, 1) for metric in job.request.metrics[:MOST_METRICS]]
    diagnosis, pictures = None, {}
    absent: dict[str, Problem] = {}
    if job.best and boards[0]:
        pictures["fold-scores"] = scores.fold_scores_of(deployment, project, boards[0])
        with _optional("diagnostics", absent):
            diagnosis = exports.diagnostics_of(deployment, project, job.id, job.best.model, by)
    if job.progress.total:
        with _optional("picture of the splits", absent):
            pictures["splits"] = splits.splits(split_roles(deployment, project, job.id))
    style, policy = _style_and_policy()
    html = TEMPLATES.get_template("report.html").render(
        job=job,
        request=_request_to_send(job),
        boards=list(filter(None, boards)),
        pictures=pictures,
        absent=absent,
        analysis_plots=analyses.plots_of(job),
        report=diagnosis,
        plots=diagnostics.plots_of(diagnosis) if diagnosis else [],
        segment_plots=segments.plots_of(diagnosis) if diagnosis else {},
        style=style,
        policy=policy,
    )
    headers = {
        "Content-Disposition": 'attachment; filename="report.html"',
        "Content-Security-Policy": policy,
        "X-Content-Type-Options": "nosniff",
    }
    return HTMLResponse(html, headers=headers)


@contextmanager
def _optional(part: str, absent: dict[str, Problem]) -> Iterator[None]:
    """The scores are still worth sending when the rows are too many to read, or are gone."""
    try:
        yield
    except TenfoldError as error:
        if error.problem.status != 409 and error.problem.code not in PAST_A_LIMIT:
            raise
        absent[part] = error.problem


def _request_to_send(job: Job) -> Params:
    """Without addresses, which may hold a signature or a token."""
    request = job.request.to_json()
    request.pop("webhook", None)
    if job.request.dataset.uri:
        request["dataset"]["uri"] = file_name(job.request.dataset.uri)
    return request


@cache
def _style_and_policy() -> tuple[Markup, str]:
    """The policy lets a browser apply this style and show inline pictures, and nothing else."""
    style = "".join((files(__package__) / "static" / name).read_text() for name in STYLESHEETS)
    digest = b64encode(sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; base-uri 'none'"
    return Markup(style), policy
