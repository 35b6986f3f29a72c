"""docker-compose.yml, as far as it can be checked with no Docker engine."""

import os
import re
import shutil
import subprocess
import sys

import psycopg
import pytest
import yaml

from harness.jobs import QUICK, noisy_table
from harness.manuals import ROOT
from harness.servers import Redis, wait_for
from harness.service import TENFOLD, Service, environment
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


def test_its_commands_and_environment_run_a_job(read_services, postgres, tmp_path):
    services = read_services()
    assert [name for name, each in services.items() if "ports" in each] == ["api"]
    account = services["postgres"]["environment"]
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        user, password = account["POSTGRES_USER"], account["POSTGRES_PASSWORD"]
        connection.execute(f"CREATE ROLE {user} LOGIN PASSWORD '{password}'")
        connection.execute(f"CREATE DATABASE {user} OWNER {user}")

    class ComposedRedis(Redis):
        def command(self):
            return [*services["redis"]["command"], "--bind", "127.0.0.1", "--port", str(self.port)]

        def client(self):
            return super().client(password=services["redis"]["environment"]["REDISCLI_AUTH"])

    with ComposedRedis() as redis:
        service = Service(tmp_path, api_key=services["api"]["environment"]["TENFOLD_API_KEY"])
        local = {
            "postgres:5432": f"127.0.0.1:{postgres.port}",
            "redis:6379": f"127.0.0.1:{redis.port}",
            "/store": str(tmp_path / "store"),
            "0.0.0.0": "127.0.0.1",
            "8000": str(service.port),
        }

        def here(text):
            return re.sub(rf"(?<!\w)({'|'.join(local)})\b", lambda found: local[found[0]], text)

        def is_healthy(name):
            program, *arguments = map(here, services[name]["healthcheck"]["test"][1:])
            check = [TENFOLD.with_name(program), *arguments]
            return not subprocess.run(check, env=service.env(), capture_output=True).returncode

        shared = services["migrate"]["environment"]
        assert shared == services["api"]["environment"] == services["worker"]["environment"]
        service.extra_env = {name: here(value) for name, value in shared.items()}
        try:
            assert service.command(*services["migrate"]["command"]).returncode == 0
            for name in ("api", "worker"):
                service.spawn(*map(here, services[name]["command"]))
            wait_for(lambda: is_healthy("api") and is_healthy("worker"), every=1)
            assert service.evaluate(noisy_table(), models=[QUICK])["progress"]["done"] == 5
            logs = "".join(process.log.read_text() for process in service.processes)
            assert password not in logs
        finally:
            service.close()
