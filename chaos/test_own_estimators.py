"""A team's own estimators: on a pool that has their package, and in a caller that is killed."""

import os
import signal
import subprocess
import sys
import time
import tomllib
from importlib import import_module

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import make_pipeline

from chaos.test_pools import start_worker
from harness.jobs import noisy_table
from harness.manuals import ROOT
from harness.service import environment
from tenfold_client import CannotSend, Client, JobFailed

EXAMPLE = ROOT / "examples" / "plugin"
CALLER = """
import sys, time
from harness.jobs import noisy_table
from tenfold_client import Client

class Slow:
    def fit(self, X, y):
        print("fitting", flush=True)
        time.sleep(600)

    def predict(self, X): ...

Client(sys.argv[1], trust_env=False).evaluate(noisy_table(), "y", models=Slow(),
    heartbeat_seconds=3)
"""


def install(folder):
    """Writes the metadata that an installer would."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    (info := folder / f"tenfold_example_plugin-{project['version']}.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    with (info / "entry_points.txt").open("w") as file:
        for group, points in project["entry-points"].items():
            print(f"[{group}]", *(f"{k} = {v}" for k, v in points.items()), sep="\n", file=file)
    return [folder, EXAMPLE]


def test_a_plugin_goes_by_name_to_the_pool_that_has_it(
    start_service, servers, tmp_path, monkeypatch
):
    service, paths = start_service(**servers, slots=1), install(tmp_path / "site")
    start_worker(service, {"PYTHONPATH": os.pathsep.join(map(str, paths))}, pool="team")
    for path in paths:
        monkeypatch.syspath_prepend(path)
    plugin, table = import_module("tenfold_example_plugin"), noisy_table()
    model = make_pipeline(plugin.Winsorizer(0.1), plugin.ClippedRidge(alpha=3))
    options = {"models": model, "cv": {"final_test_size": 0.2}}
    with Client(service.url, trust_env=False) as client:
        assert "ClippedRidge" not in {each["name"] for each in client.catalog()["estimators"]}
        there = client.evaluate(table, "y", pool="team", analyses="importance", **options)
        here = client.evaluate(table, "y", n_jobs=2, **options)
        with pytest.raises(CannotSend, match="tenfold_example_plugin"):
            client.submit(table, "y", **options)
        np.testing.assert_allclose(*(job.predictions()["predicted"] for job in (here, there)))

        class Changed(plugin.ClippedRidge):
            pass

        with pytest.warns(UserWarning, match="not in the pool 'team'"):
            client.evaluate(table, "y", models=Changed(), pool="team")
    assert [job.document["results"][0]["engine"] for job in (there, here)] == ["refit", "external"]
    assert there.document["versions"]["tenfold-example-plugin"] == "1.0.0"
    assert len(there.importance())
    ours, theirs = (job.document["final_test"]["scores"]["r2"]["value"] for job in (here, there))
    assert ours == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("sent", "status", "code"),
    [(signal.SIGKILL, "failed", "caller_lost"), (signal.SIGINT, "cancelled", "caller_stopped")],
)
def test_a_job_ends_when_its_caller_does(embedded, sent, status, code):
    ctrl_c_works = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", ctrl_c_works + CALLER, embedded.url]
    with subprocess.Popen(command, cwd=ROOT, env=environment(), stdout=subprocess.PIPE) as caller:
        assert caller.stdout.readline() == b"fitting\n"
        caller.send_signal(sent)
    [job] = embedded.http.get("/v1/jobs?limit=1").json()["items"]
    assert embedded.wait(job["id"], status)["error"]["code"] == code


def test_a_fit_may_outlast_the_heartbeat(embedded):
    class Slow(DummyRegressor):
        def fit(self, X, y):
            time.sleep(7)
            return super().fit(X, y)

    with Client(embedded.url, trust_env=False) as client:
        job = client.evaluate(noisy_table(), "y", models=Slow(), cv="holdout", heartbeat_seconds=4)
    assert job.status == "succeeded"


def test_an_estimator_that_kills_its_process_fails_its_job(embedded):
    class Crashing(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            os._exit(1)

        def predict(self, X): ...

    with Client(embedded.url, trust_env=False) as client, pytest.raises(JobFailed) as raised:
        client.evaluate(noisy_table(), "y", models=Crashing(), n_jobs=2)
    assert "TerminatedWorkerError" in raised.value.detail
