"""A job's leaderboard, as a notebook shows it."""

from collections.abc import Iterable
from html import escape

from tenfold_client.documents import JobDocument, Score
from tenfold_client.results.tables import ranked, stopped

MOST_MODELS = MOST_NOTES = 20


def leaderboard_html(job: JobDocument) -> str:
    target, results = job["request"]["dataset"]["target"], ranked(job)
    parts = [_tag("p", f"Job {job['id']}, predicting {target}: {job['status']}")]
    if results:
        best = results[0]["scores"]
        rows = [
            [result["rank"] or "", result["model"], *map(_score, result["scores"].values())]
            for result in results[:MOST_MODELS]
        ]
        for name, values in {
            "baseline": [score["baseline"] for score in best.values()],
            "naive": [score.get("naive") for score in best.values()],
        }.items():
            if any(value is not None for value in values):
                rows.append(["", name, *map(_number, values)])
        head, body = _row("th", ["rank", "model", *best]), "".join(_row("td", row) for row in rows)
        parts.append(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>")
    parts += [_tag("p", note) for note in _notes(job)[:MOST_NOTES]]
    # The classes keep Jupyter from reading text between dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _notes(job: JobDocument) -> list[str]:
    notes = [job["error"]["detail"]] if job["error"] else []
    if (more := len(ranked(job)) - MOST_MODELS) > 0:
        notes.append(f"{more:,} more are in results().")
    if out := len(stopped(job)):
        notes.append(f"The race stopped {out:,} more early. They are in results().")
    if gate := job["gate"]:
        reasons = (check["reason"] for check in gate["checks"] if not check["passed"])
        notes.append("Gate passed." if gate["passed"] else f"Gate not passed: {' '.join(reasons)}")
    for key, report in job.get("analyses", {}).items():
        if error := report.get("error"):
            notes.append(f"{key} failed: {error['detail']}")
    return notes + [f"{finding['code']}: {finding['message']}" for finding in job["findings"]]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:#.4g}"


def _score(score: Score) -> str:
    span = score["interval"]
    ends = f" ({_number(span['low'])} to {_number(span['high'])})" if span else ""
    return _number(score["value"]) + ends


def _tag(name: str, text: object) -> str:
    return f"<{name}>{escape(str(text))}</{name}>"


def _row(tag: str, cells: Iterable[object]) -> str:
    return f"<tr>{''.join(_tag(tag, cell) for cell in cells)}</tr>"
