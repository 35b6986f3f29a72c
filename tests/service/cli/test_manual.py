"""The examples in the manuals of the command and of its client."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

from harness.manuals import ROOT, blocks
from tenfold_service.cli import app


@pytest.fixture
def churn(folder):
    random = np.random.default_rng(0)
    spend = random.normal(50, 10, 200)
    table = {
        "customer": range(200),
        "spend": spend,
        "plan": random.choice(["basic", "plus"], 200),
        "region": random.integers(0, 8, 200),
        "churned": np.where(spend + random.normal(0, 5, 200) < 45, "yes", "no"),
    }
    pd.DataFrame(table).to_csv(folder / "churn.csv", index=False)
    return folder / "churn.csv"


def test_the_commands(tenfold, folder, churn):
    (folder / "job.yaml").write_text(*blocks("docs/reference/cli.md", "yaml"))
    job_id = ""
    for line in "".join(blocks("docs/reference/cli.md", "sh")).splitlines():
        command = line.removeprefix("ID=$(").removesuffix(")")
        printed = tenfold(*shlex.split(command.replace("$ID", job_id))[1:]).stdout
        assert printed
        job_id = job_id if command == line else printed


@pytest.mark.parametrize("page", ["docs/reference/client.md", "client/README.md"])
def test_the_python(page, embedded, churn, monkeypatch):
    monkeypatch.setenv("TENFOLD_URL", embedded.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (shared := embedded.files / "churn.csv").write_bytes(churn.read_bytes())
    code = "\n".join(blocks(page, "python")).replace("s3://ml/churn.csv", shared.as_uri())
    exec(compile(code, page, "exec"), names := {})
    with names["client"]:
        assert names["job"].score() > 0.7


def test_every_option_is_documented():
    commands = get_command(app).commands
    page = (ROOT / "docs/reference/cli.md").read_text()
    for command in (commands["run"], *commands["jobs"].commands.values()):
        options = [name for each in command.params for name in each.opts if name.startswith("--")]
        assert options
        assert [name for name in options if not re.search(rf"{name}[ `]", page)] == []
