"""`run` and `worker` end cleanly on this Python, and on each one in OTHER_PYTHONS.

That is a list like PATH, of interpreters that have Tenfold's dependencies.
"""

import json
import os
import re
import subprocess
import sys

import pytest

from harness.jobs import QUICK, noisy_table
from harness.manuals import ROOT
from harness.service import environment

PYTHONS = [sys.executable, *filter(None, os.environ.get("OTHER_PYTHONS", "").split(os.pathsep))]
FOLDERS = [ROOT / name for name in (".", "service", "workers", "migrations", "client")]
SOURCE = {"PYTHONPATH": os.pathsep.join(map(str, FOLDERS))}


@pytest.fixture(params=PYTHONS)
def tenfold(request, tmp_path):
    script = tmp_path / "command.py"
    script.write_text("from tenfold_service.cli import app\nif __name__ == '__main__': app()\n")
    return [request.param, script]


def test_run(tenfold, tmp_path):
    noisy_table().to_csv(file := tmp_path / "table.csv", index=False)
    command = [*tenfold, "run", file, "--target", "y", "--model", "Ridge", "--json"]
    ended = subprocess.run(command, env=environment() | SOURCE, capture_output=True, text=True)
    assert ended.returncode == 0
    assert not re.search("Traceback|Exception|Warning", ended.stderr), ended.stderr
    assert json.loads(ended.stdout)["status"] == "succeeded"


def test_worker(tenfold, servers, start_service):
    service = start_service(slots=0, **servers)
    command = [*tenfold, "worker", "--concurrency", "1"]
    with subprocess.Popen(
        command, env=service.env() | SOURCE, stderr=subprocess.PIPE, text=True
    ) as worker:
        try:
            service.evaluate(noisy_table(), models=[QUICK])
        finally:
            worker.terminate()
        log = worker.communicate(timeout=60)[1].splitlines()
    assert worker.returncode == 0
    assert [line for line in log if not line.startswith("{")] == []
    assert json.loads(log[-1])["event"] == "worker_stopped"
