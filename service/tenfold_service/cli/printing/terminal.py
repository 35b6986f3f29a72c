"""Writing to standard output. Everything goes as `Text`, so nothing is ever read as markup."""

import math
import sys
from collections.abc import Iterable

from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from tenfold_client.results.progress import printable

Entry = tuple[Text, str | Text]
"""A name, and prose about it or figures that are already laid out."""
WIDEST_PROSE = 100
# A pipe has no width, and a program that reads it wants each row on one line.
PIPE_WIDTH = 10_000
STATUS_STYLES = {"succeeded": "green", "failed": "red", "cancelled": "yellow"}


def console() -> Console:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    return Console(width=None if sys.stdout.isatty() else PIPE_WIDTH, highlight=False)


def text(words: object, style: str = "") -> Text:
    return Text(printable(str(words)), style)


def status_text(status: str) -> Text:
    return text(status, STATUS_STYLES.get(status, "cyan"))


def number_format(values: Iterable[float | None]) -> str:
    """One format for a column, with four figures for its smallest number, or six decimals."""
    sizes = [abs(value) for value in values if value]
    if not sizes:
        return "z.4f"
    if not 1e-4 <= max(sizes) < 1e12:
        return ".3e"
    figures_of = max(min(sizes), max(sizes) / 100)
    return f"z,.{max(0, 3 - math.floor(math.log10(figures_of)))}f"


def columns(*justified: JustifyMethod, wrapping: int) -> Table:
    """A table without rules, in which only one column wraps on a narrow screen."""
    table = Table(box=None, show_header=False, pad_edge=False)
    for at, justify in enumerate(justified):
        table.add_column(justify=justify, overflow="fold", no_wrap=at != wrapping)
    return table


def show(out: Console, table: Table, width: int | None = None) -> None:
    """Prints it without the spaces that pad its last column."""
    options = out.options.update_width(min(width or out.width, out.width))
    for segments in out.render_lines(table, options, pad=False):
        line = Text.assemble(*((each.text, each.style or "") for each in segments))
        line.rstrip()
        out.print(line, soft_wrap=True)


def section(out: Console, title: Text, entries: Iterable[Entry]) -> None:
    """Prints nothing where there are no entries."""
    table = columns("left", "left", wrapping=1)
    table.columns[0].max_width, table.columns[0].no_wrap = 36, False
    for name, words in entries:
        body = text(" ".join(words.split())) if isinstance(words, str) else words
        table.add_row(Text("  ") + name, body)
    if table.rows:
        out.print()
        out.print(title)
        show(out, table, WIDEST_PROSE if out.is_terminal else None)
