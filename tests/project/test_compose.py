"""docker-compose.yml, as far as it can be checked with no Docker engine."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml

from harness.manuals import ROOT
from harness.service import environment
from tenfold.settings import Settings


@pytest.fixture
def read_services(tmp_path):
    """Reads the file through Compose itself, with the secrets that `make .env` writes."""
    plugin = shutil.which("docker") and subprocess.run(["docker", "compose"], capture_output=True)
    program = ["docker", "compose"] if plugin and not plugin.returncode else ["docker-compose"]
    if not shutil.which(program[0]):
        assert not os.environ.get("CI"), "CI needs Compose installed"
        pytest.skip("Compose is not installed")
    for name in ("docker-compose.yml", "Dockerfile", "Makefile"):
        shutil.copy(ROOT / name, tmp_path)
    options = {"cwd": tmp_path, "capture_output": True, "text": True}
    assert subprocess.run([*program, "config"], **options).returncode, "it has a default secret"
    subprocess.run(["make", ".env", f"PYTHON={sys.executable}"], check=True, **options)

    def read(**shell):
        done = subprocess.run([*program, "config"], check=True, env=environment(**shell), **options)
        return yaml.safe_load(done.stdout)["services"]

    return read


def test_every_setting_and_the_data_reach_the_containers(read_services, tmp_path):
    names = Settings.model_fields.keys() - {"database_url", "broker_url", "connections"}
    in_file = {f"TENFOLD_{name.upper()}": f"file-{name}" for name in names}
    in_file |= {"TENFOLD_CONNECTIONS__SALES": "postgresql://sales", "AWS_REGION": "eu-west-1"}
    with (tmp_path / ".env").open("a") as file:
        file.writelines(f"{name}={value}\n" for name, value in in_file.items())
    shell = {name: f"shell-{name}" for name in names - {"home"}}
    in_shell = {f"TENFOLD_{name.upper()}": value for name, value in shell.items()}

    for services, expected in (read_services(), in_file), (read_services(**shell), in_shell):
        for name in ("migrate", "api", "worker"):
            assert expected.items() <= services[name]["environment"].items()
            assert str(tmp_path / "data") in str(services[name]["volumes"])
