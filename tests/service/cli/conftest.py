import json

import pytest
from typer.testing import CliRunner

from harness.jobs import noisy_table
from tenfold_service.cli import app


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, which holds table.csv."""
    noisy_table().to_csv(tmp_path / "table.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def tenfold(embedded, folder):
    """Runs the command in this process, against the shared service, and checks its status."""

    def invoke(*arguments, status=0, url=embedded.url):
        env = {"TENFOLD_URL": url, "TENFOLD_API_KEY": None, "no_proxy": "127.0.0.1"}
        result = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "--json" in arguments and result.stdout:
            result.json = json.loads(result.stdout)
        return result

    return invoke
