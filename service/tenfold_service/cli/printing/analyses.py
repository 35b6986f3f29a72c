"""Each analysis's report, as a title and a few lines."""

import json
from collections.abc import Callable, Iterator
from textwrap import shorten

from rich.console import Console

from tenfold_client.documents import JobDocument, Json
from tenfold_client.results.tables import learning_curve_rows
from tenfold_service.cli.printing.terminal import Entry, number_format, section, text
from tenfold_service.wording import counted, last_step_text, p_value_text, shuffles_text

MOST_COLUMNS = 15


def print_analyses(out: Console, job: JobDocument) -> None:
    for key, report in job.get("analyses", {}).items():
        title = key.replace("_", " ").capitalize()
        if error := report.get("error"):
            reason = text(error["code"]), error["detail"]
            section(out, text(f"{title} failed", "bold red"), [reason])
        else:
            title += f" of {report['model']}" if "model" in report else ""
            section(out, text(title, "bold"), LINES.get(key, _unknown)(report))


def _written(rows: list[Json], field: str) -> list[str]:
    """Each row's value, aligned with the others, and its interval."""
    style = number_format(row[field] for row in rows)
    values = ["none" if row[field] is None else format(row[field], style) for row in rows]
    width = max(map(len, values), default=0)
    return [
        value.rjust(width)
        + ("" if row.get("low") is None else f" ({row['low']:{style}} to {row['high']:{style}})")
        for value, row in zip(values, rows, strict=True)
    ]


def _importance(report: Json) -> Iterator[Entry]:
    shown = report["columns"][:MOST_COLUMNS]
    yield text("column", "dim"), text(f"worsening of {report['metric']} when shuffled", "dim")
    for each, written in zip(shown, _written(shown, "importance"), strict=True):
        yield text(each["column"]), text(written)
    if more := len(report["columns"]) - len(shown):
        yield text(f"{more:,} more", "dim"), "See --json."


def _learning_curve(report: Json) -> Iterator[Entry]:
    metric = report["metric"]
    rows = [row for row in learning_curve_rows(report) if row["metric"] == metric]
    style = number_format(row["value"] for row in rows)
    yield text("training rows", "dim"), text(f"held-out {metric}", "dim")
    for row, written in zip(rows, _written(rows, "value"), strict=True):
        train = "" if row["train_value"] is None else f"  train {row['train_value']:{style}}"
        reason = f"  {row['reason']}" if row["value"] is None else ""
        yield text(f"{row['n_train']:,.0f}"), text(written) + text(train + reason, "dim")
    yield text("verdict", "dim"), last_step_text(report)


def _permutation_test(report: Json) -> Iterator[Entry]:
    yield text(report["metric"]), _written([report], "value")[0]
    yield text("p"), f"{p_value_text(report['p_value'])}, from {shuffles_text(report)}"


def _final_model(report: Json) -> Iterator[Entry]:
    yield text("fitted on"), counted(report["rows"], "row")
    if report["threshold"] is not None:
        yield text("threshold"), f"{report['threshold']:.4g}"
    if report["params"]:
        yield text("parameters"), shorten(json.dumps(report["params"], ensure_ascii=False), 300)
    yield text("file"), f"{counted(report['bytes'], 'byte')}, SHA-256 {report['sha256']}"


def _unknown(_: Json) -> Iterator[Entry]:
    yield text("report"), "See --json."


LINES: dict[str, Callable[[Json], Iterator[Entry]]] = {
    "importance": _importance,
    "learning_curve": _learning_curve,
    "permutation_test": _permutation_test,
    "final_model": _final_model,
}
