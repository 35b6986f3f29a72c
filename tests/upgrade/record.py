"""Records what a release stores, for the upgrade test. Run it in a checkout of that release:

    python -m tests.upgrade.record

It writes `VERSION-sqlite.zip` and `VERSION-postgres.zip` beside this file. Each holds a home,
the database as SQL, and what the API answered just before every process was killed.
"""

import json
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from harness.servers import Postgres, Redis, postgres_program, wait_for
from harness.service import Service
from tenfold import __version__

KFOLD = {"method": "kfold", "n_splits": 6}
SLOW = {
    "estimator": "SGDRegressor",
    "params": {"max_iter": 100_000, "tol": None},
    "preprocess": [{"transformer": "SimpleImputer"}],
}


def table():
    """Whether `x1` is missing says much about `y`."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(150, 3)).round(3)).add_prefix("x")
    missing = random.random(150) < 0.3
    frame["y"] = (frame.x0 + 3 * missing + random.standard_t(2, 150) / 3).round(3)
    frame["x1"] = frame.x1.mask(missing)
    return frame.assign(kind=np.where(frame.x2 + random.normal(size=150) > 0.5, "rare", "usual"))


def add_ended_jobs(service, numbers, classes):
    gate = [{"metric": "roc_auc", "min": 0.55, "not_worse_than": "previous"}]
    gated = {"dataset": classes, "metrics": ["roc_auc", "f1"], "gate": gate}
    grid = {"estimator": "Ridge", "grid": {"alpha": [0.1, 10, 1000]}}
    tuned = {"estimator": "Lasso", "tune": {"grid": {"alpha": [0.01, 1]}}}
    failing = {"estimator": "KNeighborsRegressor", "params": {"n_neighbors": 149}}
    jobs = {
        "gated": service.run(gated | {"labels": {"series": "by hand"}}),
        "grid": service.run({"dataset": numbers, "models": [grid, tuned], "train_scores": True}),
        "final test": service.run({"dataset": numbers, "cv": {"final_test_size": 0.2}}),
        "failed": service.run({"dataset": numbers, "models": [grid, failing]}, "failed"),
    }
    cancelled = service.submit({"dataset": numbers, "models": [{"name": "a", "external": True}]})
    wait_for(lambda: service.job(cancelled)["waiting_for"])
    service.http.post(f"/v1/jobs/{cancelled}/cancel").raise_for_status()

    # Only a leap day is due, so no run starts by itself while this is recorded.
    schedule = {"cron": "0 0 29 2 *", "job": gated | {"labels": {"series": "scheduled"}}}
    schedule_id = service.http.post("/v1/schedules", json=schedule).json()["id"]
    run = service.http.post(f"/v1/schedules/{schedule_id}/run").json()["id"]
    jobs |= {"cancelled": service.job(cancelled), "scheduled": service.wait(run)}
    return {name: job["id"] for name, job in jobs.items()}


def add_unfinished_jobs(service, numbers):
    ridge = {"dataset": numbers, "cv": KFOLD, "models": [{"estimator": "Ridge"}]}
    held_out = service.table(service.run(ridge), "predictions")
    external = [{"name": name, "external": True} for name in ("posted", "awaited")]
    awaiting = service.submit(ridge | {"models": external})
    wait_for(lambda: service.job(awaiting)["waiting_for"])
    path = f"/v1/jobs/{awaiting}/predictions?model=posted"
    service.http.post(path, content=held_out.to_parquet()).raise_for_status()
    wait_for(lambda: service.job(awaiting)["progress"]["done"])

    models = [*ridge["models"], SLOW, SLOW | {"name": "auto", "preprocess": "auto"}]
    cv = KFOLD | {"final_test_size": 30}
    running = service.submit({"dataset": numbers, "cv": cv, "models": models, "cache": False})
    wait_for(lambda: service.job(running)["progress"]["done"] >= 10)
    return {"awaiting": awaiting, "running": running, "queued": service.submit(ridge)}


def answers(service, ended):
    """The body of every GET that an upgrade must not take from."""
    paths = ["/v1/datasets", "/v1/schedules", "/v1/scores?label=series:by hand"]
    for job in ended.values():
        paths += [f"/v1/jobs/{job}", f"/v1/jobs/{job}/folds"]
    paths += [f"/v1/jobs/{ended['gated']}/{name}" for name in ("predictions", "splits")]
    paths += [f"/v1/jobs/{ended['final test']}/predictions"]
    return {path: service.http.get(path).raise_for_status().text for path in paths}


def dump(service):
    if not service.is_embedded:
        options = ["--inserts", "--no-owner", "--no-privileges", service.settings["database_url"]]
        lines = subprocess.check_output([postgres_program("pg_dump"), *options], text=True)
        return "\n".join(line for line in lines.split("\n") if not line.startswith("\\"))
    with closing(sqlite3.connect(service.settings["home"] / "tenfold.db")) as database:
        return "\n".join(database.iterdump())


def record(kind, **urls):
    with tempfile.TemporaryDirectory() as folder:
        with Service(Path(folder, "service"), slots=1, **urls) as service:
            dataset = {"id": service.upload(table(), "csv")}
            numbers = dataset | {"target": "y", "exclude": ["kind"]}
            ended = add_ended_jobs(service, numbers, dataset | {"target": "kind"})
            answered = answers(service, ended)
            jobs = ended | add_unfinished_jobs(service, numbers)
        kept = Path(folder, "kept")
        shutil.copytree(service.settings["home"] / "store", kept / "home/store")
        (kept / "database.sql").write_text(dump(service))
        (kept / "answers.json").write_text(json.dumps({"jobs": jobs, "answers": answered}))
        shutil.make_archive(Path(__file__).with_name(f"{__version__}-{kind}"), "zip", kept)


if __name__ == "__main__":
    record("sqlite")
    with Postgres() as postgres, Redis() as redis:
        record("postgres", database_url=postgres.new_database(), broker_url=redis.new_database())
