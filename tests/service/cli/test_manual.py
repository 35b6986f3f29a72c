"""The examples in the manuals of the command and of its client."""

import json
import re
import shlex
from itertools import chain

import pytest
from typer.main import get_command

from harness.manuals import ROOT, blocks
from tenfold_service.cli import app


def test_the_commands(tenfold, folder, embedded):
    (folder / "job.yaml").write_text(*blocks("docs/reference/cli.md", "yaml"))
    script = "".join(blocks("docs/reference/cli.md", "sh"))
    made = ""
    for line in script.replace("http://127.0.0.1:8000", embedded.url).splitlines():
        command, _, jq = line.removeprefix("ID=$(").removesuffix(")").partition(" | jq -r .")
        printed = tenfold(*shlex.split(command.replace("$ID", made))[1:]).stdout
        assert printed or " delete " in command
        if line.startswith("ID="):
            made = json.loads(printed)[jq] if jq else printed


def test_the_worked_examples_of_the_statistics(tenfold):
    page = "docs/reference/statistics.md"
    pair, trees = (
        tenfold(*shlex.split(command.replace("\\\n", ""))[1:], "--json").json
        for command in blocks(page, "sh")
    )
    score, [lead] = pair["results"][0]["scores"]["accuracy"], pair["comparisons"]
    ends = [each["interval"][end] for each in (score, lead) for end in ("low", "high")]
    figures = [
        f"{each:.3f}" for each in (score["value"], score["baseline"], lead["difference"], *ends)
    ]
    best = min(result["scores"]["rmse"]["value"] for result in trees["results"])
    figures += [f"{each:.1f}" for each in (best, trees["selected"]["scores"]["rmse"]["value"])]
    assert [each for each in figures if each not in (ROOT / page).read_text()] == []


@pytest.mark.parametrize(
    "page", ["docs/reference/client.md", "docs/reference/analyses.md", "client/README.md"]
)
def test_the_python(page, embedded, folder, monkeypatch):
    monkeypatch.setenv("TENFOLD_URL", embedded.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    exec(compile("\n".join(blocks(page, "python")), page, "exec"), names := {})
    with names["client"]:
        assert names["job"].score() > 0.9


def test_every_option_is_documented():
    commands = get_command(app).commands
    page = (ROOT / "docs/reference/cli.md").read_text()
    groups = (commands[name].commands.values() for name in ("jobs", "schedules"))
    for command in chain([commands["run"]], *groups):
        options = [name for each in command.params for name in each.opts if name.startswith("--")]
        assert options
        assert [name for name in options if not re.search(rf"{name}[ `]", page)] == []
