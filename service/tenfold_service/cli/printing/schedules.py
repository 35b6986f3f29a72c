"""Schedules and their runs, one to a line."""

from collections.abc import Sequence
from datetime import datetime

import typer
from rich.console import JustifyMethod

from tenfold_client.documents import Schedule, ScheduleRun
from tenfold_service.cli.printing.terminal import columns, console, show, text


def print_schedules(schedules: list[Schedule]) -> None:
    if not schedules:
        typer.echo("No schedules.", err=True)
        return
    rows = [
        (
            each["id"],
            each["name"] or each["job"]["dataset"]["target"],
            f"{each['cron']} {each['timezone']}",
            _moment(each["next_run_at"]) if each["next_run_at"] else "paused",
            _outcome(each["last_run"]) if each["last_run"] else "none",
        )
        for each in schedules
    ]
    _print_table(("id", "name", "when", "next run", "last run"), rows)


def print_runs(runs: list[ScheduleRun]) -> None:
    if runs:
        typer.echo()
        rows = [
            (each["job_id"] or "", _moment(each["created_at"]), _outcome(each)) for each in runs
        ]
        _print_table(("job", "started", "outcome"), rows)


def _print_table(heads: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    left: JustifyMethod = "left"
    table = columns(*[left] * len(heads), wrapping=len(heads) - 1)
    table.add_row(*(text(each, "dim") for each in heads))
    for row in rows:
        table.add_row(*map(text, row))
    show(console(), table)


def _moment(stamp: str) -> str:
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M %Z}"


def _outcome(run: ScheduleRun) -> str:
    if run["error"]:
        return f"{run['status'] or 'not started'}: {run['error']['detail']}"
    gate = {True: ", gate passed", False: ", gate not passed", None: ""}[run["gate_passed"]]
    return f"{run['status'] or 'deleted'}{gate}"
