"""The built wheel is whole, and does the main job away from the checkout."""

import json
import subprocess
import sys
import tomllib
import zipfile

from hatchling.builders.wheel import WheelBuilder

from harness.manuals import ROOT
from harness.service import environment
from harness.tables import rdataset


def test_the_wheel(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed := tmp_path / "installed")
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    for package in map(ROOT.joinpath, build["targets"]["wheel"]["packages"]):
        files = (each for each in package.rglob("*") if "__pycache__" not in each.parts)
        assert [f for f in files if not (installed / f.relative_to(package.parent)).exists()] == []

    rdataset("datasets", "iris").to_csv(tmp_path / "iris.csv", index=False)
    program = f"import tenfold_service.cli as c; assert {str(installed)!r} in c.__file__; c.app()"
    command = [sys.executable, "-c", program, "run", "iris.csv", "--target", "Species", "--json"]
    env = environment() | {"PYTHONPATH": str(installed)}
    job = json.loads(subprocess.check_output(command, cwd=tmp_path, env=env))
    assert job["results"][0]["scores"]["accuracy"]["value"] > 0.9
