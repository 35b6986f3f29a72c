"""A job, for a person to read."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from textwrap import shorten
from typing import Any

from rich.text import Text

from tenfold_client.documents import JobDocument, Json, Score, Selected
from tenfold_client.results.progress import describe
from tenfold_client.results.tables import ranked
from tenfold_service.cli.printing.analyses import print_analyses
from tenfold_service.cli.printing.leaderboard import MOST_MODELS, Scale, leaderboard
from tenfold_service.cli.printing.terminal import (
    WIDEST_PROSE,
    Entry,
    console,
    section,
    show,
    status_text,
    text,
)
from tenfold_service.wording import counted, summary_text

IN_FINDINGS = "ConvergenceWarning"


def print_report(job: JobDocument) -> None:
    out = console()
    for line in _heading(job):
        out.print(line)
    if results := ranked(job):
        first = Scale.of([next(iter(each["scores"].values())) for each in results[:MOST_MODELS]])
        out.print()
        out.print(
            text(summary_text(job, first.write)), width=WIDEST_PROSE if out.is_terminal else None
        )
        out.print()
        show(out, leaderboard(job, out))
    if selected := _corrected(job):
        title = f"{selected['model']}, less the luck of having been picked"
        section(out, text(title, "bold"), _scores(selected["scores"]))
    for final in filter(None, [job["final_test"], *job.get("other_final_tests", ())]):
        title = f"Final test of {final['model']}, on {counted(final['rows'], 'row')} set aside"
        section(out, text(title, "bold"), _scores(final["scores"]))
    print_analyses(out, job)
    section(out, text("Failed", "bold red"), _failures(job))
    section(out, text("Stopped by the race", "bold"), _stopped(job))
    section(out, text("Notes", "bold"), _notes(job))
    findings = ((text(each["code"], "yellow"), each["message"]) for each in job["findings"])
    section(out, text("Findings", "bold"), findings)
    if gate := job["gate"]:
        title, colour = ("Gate passed", "green") if gate["passed"] else ("Gate not passed", "red")
        checks = (
            (text("pass", "green") if each["passed"] else text("FAIL", "red"), each["reason"])
            for each in gate["checks"]
        )
        section(out, text(title, f"bold {colour}"), checks)


def _heading(job: JobDocument) -> Iterator[Text]:
    request, cv = job["request"], job["request"]["cv"]
    about = [request.get("task"), job["dataset"] and counted(job["dataset"]["rows"], "row")]
    if (positive := request["dataset"].get("positive_label")) is not None:
        about.append(f"positive label {positive}")
    known = "".join(f", {each}" for each in about if each)
    yield text(request["dataset"]["target"], "bold") + text(known)
    if job["dataset"] and (read := job["dataset"].get("read")):
        yield text(f"read with {_options(read)}", "dim")

    how = [cv["method"]]
    if job["results"]:
        how.append(counted(job["progress"]["total"] // len(job["results"]), "fold"))
    how += [
        f"{role} {name}"
        for role in ("group", "time", "series", "weight")
        if (name := request["dataset"].get(role))
    ]
    if cv.get("keep_copies_together"):
        how.append("copies together")
    if cv.get("seed") is not None:
        how.append(f"seed {cv['seed']}")
    yield Text.assemble(
        text(", ".join(how) + ": ", "dim"), status_text(job["status"]), _extent(job)
    )


def _options(read: Json) -> str:
    shown = (json.dumps(value, ensure_ascii=False) for value in read.values())
    return ", ".join(f"{name}={shorten(each, 60)}" for name, each in zip(read, shown, strict=True))


def _extent(job: JobDocument) -> Text:
    if job["results"] and job["started_at"] and job["finished_at"]:
        start, end = map(datetime.fromisoformat, (job["started_at"], job["finished_at"]))
        return text(f" in {(end - start).total_seconds():,.1f} s", "dim")
    return text(
        f", {describe(job)}" if job["progress"]["total"] or job["waiting_for"] else "", "dim"
    )


def _corrected(job: JobDocument) -> Selected | None:
    """The selected scores, unless they only repeat the leaderboard's."""
    if selected := job.get("selected"):
        for metric, own in ranked(job)[0]["scores"].items():
            write = Scale.of([own]).write
            if write(own["value"]) != write(selected["scores"][metric]["value"]):
                return selected
    return None


def _scores(scores: dict[str, Score]) -> Iterator[Entry]:
    for metric, score in scores.items():
        scale = Scale.of([score])
        parts = scale.write(score["value"]), f"({scale.interval(score)})", score["reason"]
        yield text(metric), " ".join(part for part in parts if part and part != "()")


def _failures(job: JobDocument) -> Iterator[Entry]:
    if job["error"] and not job["results"]:
        yield text(job["error"]["code"]), job["error"]["detail"]
    failed = [(each["model"], each["error"]) for each in job["results"] if each["error"]]
    for model, error in failed[:MOST_MODELS]:
        yield text(model), error["detail"]
    if len(failed) > MOST_MODELS:
        yield text(f"{len(failed) - MOST_MODELS:,} more"), "See --json."


def _stopped(job: JobDocument) -> Iterator[Entry]:
    models_after: dict[Any, list[str]] = defaultdict(list)
    for result in job["results"]:
        if (folds := result.get("stopped_after")) is not None:
            models_after[folds].append(result["model"])
    for folds, models in sorted(models_after.items(), reverse=True):
        more = f" and {len(models) - MOST_MODELS:,} more" if models[MOST_MODELS:] else ""
        yield text(f"after {counted(folds, 'fold')}", "dim"), ", ".join(models[:MOST_MODELS]) + more


def _notes(job: JobDocument) -> Iterator[Entry]:
    """Why a score or its interval is absent, and what the fits warned of. Each is said once."""
    results = ranked(job)[:MOST_MODELS]
    models_of: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for result in results:
        notes = [
            ("warning", warning)
            for warning in result["warnings"]
            if not warning.startswith(IN_FINDINGS)
        ]
        for metric, score in result["scores"].items():
            notes += (metric, score["reason"] or ""), ("interval", score["interval_reason"] or "")
            if score["interval"]:
                notes.append((metric, score["interval"].get("caveat") or ""))
        for note in notes:
            models_of[note][result["model"]] = None
    for (subject, words), models in models_of.items():
        if words:
            whose = "" if len(models) == len(results) else f"{', '.join(models)}: "
            yield text(subject, "dim"), whose + words
