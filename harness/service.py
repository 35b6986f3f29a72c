"""Tenfold as real processes, and the calls that tests make to it."""

import io
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pandas as pd
import psutil

from harness.servers import free_port, wait_for
from tenfold.db.database import Database
from tenfold.settings import Settings
from tenfold_migrations import migrate

TENFOLD = Path(sys.executable).with_name("tenfold")


def environment(**settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("TENFOLD_")}
    return inherited | {f"TENFOLD_{name.upper()}": str(value) for name, value in settings.items()}


class Process:
    """One `tenfold` command, in a process group of its own."""

    def __init__(self, arguments, env, log):
        self.log = log
        with log.open("w") as file:
            self.popen = subprocess.Popen(
                [TENFOLD, *arguments], env=env, stdout=file, stderr=file, start_new_session=True
            )

    def events(self, name):
        lines = self.log.read_text().split("\n")[:-1]
        records = [json.loads(line) for line in lines if line.startswith("{")]
        return [record for record in records if record["event"] == name]

    def wait_for_event(self, name):
        wait_for(lambda: self.events(name) or self.popen.poll() is not None, 120)
        assert self.events(name), self.log.read_text()

    def fit_processes(self):
        helpers = psutil.Process(self.popen.pid).children()
        return [child for helper in helpers for child in helper.children()]

    def signal_group(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, number)

    def kill(self):
        if self.popen.poll() is None:
            self.signal_group(signal.SIGKILL)
        self.popen.wait()


class Service:
    """`tenfold serve`, or with `database_url` and `broker_url`, an API and a worker.

    Further keywords are settings. `env` adds other environment variables.
    """

    def __init__(self, folder, slots=2, env=None, **settings):
        self.folder, self.slots = Path(folder), slots
        self.folder.mkdir(exist_ok=True, parents=True)
        self.settings = {"home": self.folder / "home", **settings}
        self.is_embedded = "database_url" not in settings
        self.extra_env = env or {}
        self.processes = []
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        key = settings.get("api_key")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=400, trust_env=False)
        self.database = Database(
            Settings(home=self.settings["home"], database_url=settings.get("database_url"))
        )

    def env(self, **settings):
        return environment(**self.settings | settings) | self.extra_env

    def spawn(self, *arguments, **settings):
        log = self.folder / f"{arguments[0]}-{len(self.processes)}.log"
        self.processes.append(Process(arguments, self.env(**settings), log))
        return self.processes[-1]

    def start_api(self, wait=True):
        command = ("serve", "--workers", str(self.slots)) if self.is_embedded else ("api",)
        self.api = self.spawn(*command, "--port", str(self.port))
        if self.is_embedded:
            self.worker = self.api
        if wait:
            self.api.wait_for_event("listening")

    def start_worker(self, slots=None, wait=True, **settings):
        self.worker = self.spawn("worker", "--concurrency", str(slots or self.slots), **settings)
        if wait:
            self.worker.wait_for_event("worker_started")
        return self.worker

    def __enter__(self):
        """With no slots, no worker is started."""
        try:
            if not self.is_embedded:
                migrate(self.database)
            self.start_api(wait=False)
            if self.slots and not self.is_embedded:
                self.start_worker()
            self.api.wait_for_event("listening")
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.http.close()
        self.database.engine.dispose()
        for process in self.processes:
            process.kill()

    def command(self, *arguments):
        return subprocess.run(
            [TENFOLD, *arguments], env=self.env(), capture_output=True, text=True, timeout=120
        )

    def sql(self, statement):
        with self.database.writing() as connection:
            result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None

    def events(self, name):
        return [event for process in self.processes for event in process.events(name)]

    def upload(self, frame, format="parquet"):
        body = frame.to_parquet(index=False) if format == "parquet" else frame.to_csv(index=False)
        response = self.http.post(f"/v1/datasets?filename=table.{format}", content=body)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def submit(self, request):
        response = self.http.post("/v1/jobs", json=request)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def job(self, job_id, wait=0):
        response = self.http.get(f"/v1/jobs/{job_id}", params={"wait": wait})
        assert response.status_code == 200, response.text
        return response.json()

    def wait(self, job_id, status="succeeded", seconds=60):
        job = self.job(job_id, wait=seconds)
        assert job["status"] == status, (job["status"], job["error"], self.events("unit_failed"))
        return job

    def run(self, request, status="succeeded"):
        return self.wait(self.submit(request), status)

    def request(self, frame, target="y", roles=None, **fields):
        return {"dataset": {"id": self.upload(frame), "target": target, **(roles or {})}, **fields}

    def evaluate(self, frame, target="y", status="succeeded", **fields):
        return self.run(self.request(frame, target, **fields), status)

    def refusal(self, request, status=422):
        response = self.http.post("/v1/jobs", json=request)
        assert response.status_code == status, response.text
        assert response.headers["content-type"] == "application/problem+json"
        return response.json()

    def items(self, path, **query):
        found, query = [], {"limit": 1000, **query}
        while True:
            response = self.http.get(path, params=query)
            assert response.status_code == 200, response.text
            found += response.json()["items"]
            if not (cursor := response.json()["next_cursor"]):
                return found
            query["cursor"] = cursor

    def folds(self, job, **query):
        return self.items(f"/v1/jobs/{job['id']}/folds", **query)

    def table(self, job, name, **query):
        query = {"format": "parquet", **query}
        response = self.http.get(f"/v1/jobs/{job['id']}/{name}", params=query)
        assert response.status_code == 200, response.text
        read = pd.read_parquet if query["format"] == "parquet" else pd.read_csv
        return read(io.BytesIO(response.content))
