"""The docs name every setting, limit and command, and their links lead somewhere."""

import json
import os
import re
import shutil
import subprocess

import pytest
import typer.main

from harness.manuals import ROOT, blocks
from tenfold.settings import Settings
from tenfold.spec.limits import Limits
from tenfold_service.cli import app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NOTES = [ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("benchmarks/**/*.md"))]


def test_every_setting_and_limit_is_on_the_operations_page():
    page = (ROOT / "docs/reference/operations.md").read_text()
    names = [f"TENFOLD_{name.upper()}" for name in Settings.model_fields]
    names += [f"`{name}` | {field.default:,} |" for name, field in Limits.model_fields.items()]
    assert [name for name in names if name not in page] == []


def test_every_command_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    commands = typer.main.get_command(app).commands
    assert [name for name in commands if f"tenfold {name}" not in text] == []


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
    return anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", [*PAGES, *NOTES], ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)", page.read_text())
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_lists_each_page():
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if path not in PAGES[0].read_text()] == []


def test_the_quick_start(embedded, tmp_path):
    if not (shutil.which("curl") and shutil.which("jq")):
        assert not os.environ.get("CI"), "CI needs curl and jq installed"
        pytest.skip("curl or jq is not installed")
    script = "".join(blocks("docs/reference/api.md", "sh"))
    command = ["sh", "-ec", script.replace("http://127.0.0.1:8000", embedded.url)]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    results = [json.loads(each) for each in re.findall(r"{.*?}", printed, re.S)]
    assert [result["accuracy"] > 0.85 for result in results] == [True, True]
    assert len((tmp_path / "predictions.csv").read_text().splitlines()) == 1 + 2 * 150
    assert embedded.http.get(f"/v1/datasets/{printed.split()[-1]}").json()["rows"] == 2 * 150
