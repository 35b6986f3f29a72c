"""The commands and settings of docker-compose.yml, run against local servers."""

import re
import subprocess

import psycopg

from harness.jobs import QUICK, noisy_table
from harness.servers import Redis, wait_for
from harness.service import TENFOLD, Service
from tests.project.test_compose import read_services  # noqa: F401


def test_its_commands_and_environment_run_a_job(read_services, postgres, tmp_path):  # noqa: F811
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
