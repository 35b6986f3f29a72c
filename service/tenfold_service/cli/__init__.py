"""The `tenfold` command. Each command imports what it needs when it runs, so `--help` is quick."""

import typer

from tenfold_service.cli.commands import backups, jobs, keys, processes, run, schedules
from tenfold_service.cli.hints import HintingGroup

app = typer.Typer(
    cls=HintingGroup,
    help="Cross-validation as a service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(run.app)
app.add_typer(processes.app)
app.add_typer(backups.app)
app.add_typer(jobs.app, name="jobs")
app.add_typer(schedules.app, name="schedules")
app.add_typer(keys.app, name="keys")
