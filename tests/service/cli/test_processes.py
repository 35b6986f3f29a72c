"""The command as a process of its own: what it touches, and what it leaves behind."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from harness.jobs import ENDLESS
from harness.servers import wait_for
from harness.service import TENFOLD, environment
from harness.transcripts import hold_to

RUN = TENFOLD, "run", "table.csv", "--target", "y"


@pytest.fixture
def start(folder):
    """Starts a command in a session of its own, and finally checks that nothing outlasts it."""
    started, scratch = [], folder / "scratch"
    scratch.mkdir()
    (folder / "endless.json").write_text(json.dumps({"models": [ENDLESS]}))

    def begin(*command, **env):
        env = environment(home=folder / "home") | {"TMPDIR": str(scratch)} | env
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        # A test run in the background would otherwise pass on its deafness to Ctrl-C.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        started.append(subprocess.Popen(command, env=env, start_new_session=True, **pipes))
        signal.signal(signal.SIGINT, before)
        return started[-1]

    yield begin
    left = [each for process in started for each in in_session(process)]
    for each in left:
        each.kill()
    assert not left
    assert not list(scratch.iterdir())
    assert not (folder / "home").exists()


def in_session(leader):
    for each in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(each.pid) == leader.pid and each.status() != psutil.STATUS_ZOMBIE:
                yield each


def test_a_private_run_ignores_a_deployments_settings_proxies_and_scripts_beside_it(start, folder):
    (folder / "statistics.py").write_text("raise SystemExit('A script of the user was run.')")
    unusable = ("TENFOLD_DATABASE_URL", "TENFOLD_BROKER_URL", "TENFOLD_API_KEY", "ALL_PROXY")
    env = dict.fromkeys(unusable, "unusable://") | {"TENFOLD_STORE_URL": str(folder / "home")}
    process = start(*RUN, "--json", "--quiet", "--predictions", "held.csv", **env)
    out, err = process.communicate(timeout=100)
    assert (process.returncode, err) == (0, "")
    assert json.loads(out)["results"][0]["scores"]["r2"]["value"] > 0.9
    assert (folder / "held.csv").read_text().count("\n") == 401


def test_sigterm_in_the_middle_of_a_fit(start):
    process = start(*RUN, "--job", "endless.json", "--workers", "1")
    assert any("of 5 folds" in line for line in process.stderr)
    process.terminate()
    assert process.communicate(timeout=60)[0] == ""
    assert process.returncode == 128 + signal.SIGTERM


def test_ctrl_c_while_it_starts(start):
    process = start(*RUN, "--job", "endless.json", "--quiet")
    wait_for(
        lambda: any(
            each.cpu_times().user > 0.2 for each in in_session(process) if each.pid != process.pid
        ),
        60,
    )
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 128 + signal.SIGINT


def test_stopping_a_run_cancels_its_job_on_the_service(start, embedded):
    process = start(*RUN, "--job", "endless.json", "--url", embedded.url, no_proxy="127.0.0.1")
    job_id = process.stderr.readline().split()[1]
    process.terminate()
    process.communicate(timeout=60)
    assert embedded.job(job_id)["status"] == "cancelled"


def test_the_demo_prints_what_the_readme_shows(start):
    process = start(TENFOLD, "run", "--job", Path(__file__).parents[3] / "examples/job.yaml")
    out, err = process.communicate(timeout=100)
    assert process.returncode == 0, err
    hold_to(out, "README.md", block=1)


def test_help_loads_no_heavy_library():
    code = "import sys, tenfold_service.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "typer" in loaded
    assert not {"httpx", "numpy", "pydantic", "sqlalchemy", "yaml"} & set(loaded)
