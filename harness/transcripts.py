"""Follows a page of the manual as a reader would, and holds it to what is printed.

A `text` block shows what the code block before it prints; in it, a line `...` stands for lines
left out. A YAML block starts with `# NAME`, and is saved under that name. With `REWRITE_MANUAL=1`,
output that has changed is written into the page.
"""

import io
import os
import re
import shlex
import textwrap
from contextlib import redirect_stdout
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path

from typer.testing import CliRunner

from harness.manuals import ROOT
from tenfold_service.cli import app

BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.S)
DECIMAL = re.compile(r"(-?\d+\.\d+)")
ID = re.compile(r"\b(?:[a-z]+_)?[0-9a-z-]*\d[0-9a-z-]{19,}\b")
TIME = re.compile(r"[\d,.]+ s$|\d{4}-\d\d-\d\d \d\d:\d\d \S+")
# The caller provides the service, and its address.
SET_UP = ("tenfold serve", "export TENFOLD_URL=")
GAP = "..."
WIDTH = 100
# Another processor may round differently, by this many units of the last digit.
SLACK = 2


def follow(page):
    """Runs the page in the working folder. Returns the names that its Python and shell have set."""
    names, printed = {}, ""
    for at, (language, code) in enumerate(BLOCK.findall((ROOT / page).read_text())):
        if language == "python":
            with redirect_stdout(io.StringIO()) as out:
                exec(compile(code, page, "exec"), names)
            printed = out.getvalue()
        elif language == "sh":
            lines = code.replace("\\\n", "").splitlines()
            printed = "".join(_run(line, names) for line in lines if not line.startswith(SET_UP))
        elif language == "yaml":
            Path(code.split()[1]).write_text(code)
        else:
            hold_to(printed, page, at)
    if "client" in names:
        names["client"].close()
    return names


def _run(line, names):
    program, *arguments = shlex.split(line.replace("$ID", names.get("ID", "")), comments=True)
    assert program == "tenfold"
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    status = re.search(r"# exits with (\d+)", line)
    assert result.exit_code == (int(status[1]) if status else 0), result.output
    if found := ID.search(result.stdout):
        names.setdefault("ID", found[0])
    return result.stdout


def hold_to(printed, page, block):
    """Checks that the page's block of this number, from 0, shows what was printed."""
    text = (ROOT / page).read_text()
    found = list(BLOCK.finditer(text))[block]
    shown = found[2].splitlines()
    actual = excerpt(_wrapped(printed), shown)
    if agree(actual, shown):
        return
    written = "".join(f"{line}\n" for line in actual)
    assert os.environ.get("REWRITE_MANUAL"), (
        f"{page} shows\n{found[2]}but this is printed (REWRITE_MANUAL=1 writes it in):\n{written}"
    )
    (ROOT / page).write_text(text[: found.start(2)] + written + text[found.end(2) :])


def _wrapped(printed):
    """Breaks long lines as a terminal shows them: an entry hangs under its second column."""
    lines = []
    for line in printed.splitlines():
        name = re.match(r" +\S+ {2,}", line)
        indent = " " * (name.end() if name else 0)
        lines += textwrap.wrap(line, WIDTH, subsequent_indent=indent) or [""]
    return lines


def excerpt(lines, shown):
    """The printed lines that stand where the shown ones do, with the same gaps."""
    if GAP not in shown:
        return lines
    gaps = [at for at, line in enumerate(shown) if line == GAP]
    kept, start = lines[: gaps[0]], gaps[0]
    for before, after in pairwise(gaps):
        run = shown[before + 1 : after]
        likeness = {
            at: _likeness(lines[at : at + len(run)], run) for at in range(start, len(lines))
        }
        start = max(likeness, key=likeness.get, default=start) + len(run)
        kept += [GAP, *lines[start - len(run) : start]]
    return [*kept, GAP, *lines[len(lines) - len(shown[gaps[-1] + 1 :]) :]]


def _likeness(lines, others):
    return SequenceMatcher(None, "\n".join(lines), "\n".join(others), autojunk=False).ratio()


def agree(actual, shown):
    """Whether they are the same but for spacing, ids, times and the last digit of a decimal."""
    one, other = (DECIMAL.split(_steady(lines)) for lines in (actual, shown))
    return one[::2] == other[::2] and all(map(_are_close, one[1::2], other[1::2]))


def _steady(lines):
    return " ".join(" ".join(TIME.sub("TIME", ID.sub("ID", line)) for line in lines).split())


def _are_close(actual, shown):
    unit = 10.0 ** -len(shown.partition(".")[2])
    return abs(float(actual) - float(shown)) < (SLACK + 0.5) * unit
