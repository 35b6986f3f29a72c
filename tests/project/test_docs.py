"""The docs name every setting, limit and command, and their links lead somewhere."""

import json
import os
import re
import shutil
import subprocess

import pytest
import typer.main

from harness.manuals import ROOT, blocks
from harness.tables import rdataset
from tenfold.settings import Settings
from tenfold.spec.limits import Limits
from tenfold_service.cli import app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_every_setting_and_limit_is_on_the_operations_page():
    page = (ROOT / "docs/reference/operations.md").read_text()
    names = [f"TENFOLD_{name.upper()}" for name in Settings.model_fields]
    names += [f"`{name}` | {field.default:,} |" for name, field in Limits.model_fields.items()]
    assert [name for name in names if name not in page] == []


def test_every_command_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    commands = typer.main.get_command(app).commands
    assert [name for name in commands if f"tenfold {name}" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_the_readme_lists_each_page(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page == PAGES[0] or page.relative_to(ROOT).as_posix() in PAGES[0].read_text()


def test_the_quick_start(embedded, tmp_path):
    if not (shutil.which("curl") and shutil.which("jq")):
        assert not os.environ.get("CI"), "CI needs curl and jq installed"
        pytest.skip("curl or jq is not installed")
    rdataset("datasets", "iris").to_csv(tmp_path / "flowers.csv", index=False)
    [script] = blocks("docs/reference/api.md", "sh")
    command = ["sh", "-ec", script.replace("http://127.0.0.1:8000", embedded.url)]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    results = [json.loads(each) for each in re.findall(r"{.*?}", printed, re.S)]
    assert [result["accuracy"] > 0.85 for result in results] == [True, True]
    assert len((tmp_path / "predictions.csv").read_text().splitlines()) == 1 + 2 * 150
