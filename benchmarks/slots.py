"""How busy a few slots are, how near 64 come to the ideal, and what the database can take."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter, sleep, time

import psutil
from sqlalchemy import text

from benchmarks.measuring import duration, print_header, print_row
from harness.jobs import QUICK, noisy_table
from harness.s3 import S3, new_bucket
from harness.servers import Postgres, Redis
from harness.service import Service
from harness.trials import with_faulty_plugin
from tenfold.execution.messages import UnitOutput
from tenfold.jobs.commits import commit_folds
from tenfold.queue.dispatch import dispatch
from tenfold.queue.leases import claim_next
from tenfold.queue.workers import WorkerInfo, report_alive
from tenfold.settings import Settings
from tenfold.spec.installation import Installation
from tenfold.storage.job_ref import StoredOutput
from tenfold_workers.broker import connect

WORKERS, SLOTS_EACH, ROUNDS = 4, 16, 20
SLOTS = WORKERS * SLOTS_EACH
CLAIM_SECONDS = 4
SECONDS_A_SLOT = 4
EVEN, RISING, UNEVEN = [1] * 12, [1, 2, 4, 8], [1, 9, 2, 1, 5, 1, 3, 12, 1, 2, 7, 1]
SHAPES = {
    "12 like models, 5 folds": (5, [EVEN]),
    "12 uneven models, 5 folds": (5, [UNEVEN]),
    "3 groups of 4 models, 5 folds": (5, [UNEVEN[:4], UNEVEN[4:8], UNEVEN[8:]]),
    "12 like models, 3 folds": (3, [EVEN]),
    "12 uneven models, 3 folds": (3, [UNEVEN]),
    "24 like models, hold-out": (1, [EVEN * 2]),
    "24 uneven models, hold-out": (1, [[cost + at / 100 for at, cost in enumerate(UNEVEN * 2)]]),
    "24 models of a 6 x 4 grid, hold-out": (1, [RISING * 6]),
}
"""Folds, and the relative costs of each group of models that share their preprocessing."""


def busy_share(service, slots, folds, groups):
    """Time in fits, of all the slots' time from the job's start to its end."""
    scale = SECONDS_A_SLOT * slots / folds / sum(map(sum, groups))
    models = [
        {"estimator": "Faulty", "params": {"seconds": cost * scale, "tag": f"{group} {at}"}}
        | {"preprocess": "none", "exclude": [noisy_table().columns[group]]}
        for group, costs in enumerate(groups)
        for at, cost in enumerate(costs)
    ]
    cv = {"method": "kfold", "n_splits": folds} if folds > 1 else {"method": "holdout"}
    job = service.evaluate(noisy_table(), models=models, cv=cv, metrics=["mae"], cache=False)
    started, ended = (datetime.fromisoformat(job[key]) for key in ("started_at", "finished_at"))
    fitting = sum(fold["fit_seconds"] for fold in service.folds(job))
    return fitting / slots / (ended - started).total_seconds()


def few_slots(folder):
    shares = {name: [] for name in SHAPES}
    for slots in (2, 4):
        with Service(folder / str(slots), slots, **with_faulty_plugin(folder)) as service:
            busy_share(service, slots, 2 * slots, [[1]])  # Each process loads the plugin once.
            for name, shape in SHAPES.items():
                shares[name].append(f"{busy_share(service, slots, *shape):.0%}")
    print_header(f"Time in fits, for jobs of {SECONDS_A_SLOT} s", "2 slots", "4 slots")
    for name, found in shares.items():
        print_row(name, *found)


def near_the_ideal(service):
    """An estimator that sleeps for a second, so that two cores can stand in for 64."""
    request = service.request(noisy_table(), metrics=["mae"], cache=False)
    request["models"] = [{"estimator": "Faulty", "params": {"seconds": 1}, "preprocess": "none"}]

    def timed_job(rounds):
        cv = {"method": "leave_p_out", "p": 3, "max_splits": rounds * SLOTS}
        started, job_id = perf_counter(), service.submit(request | {"cv": cv})
        while (job := service.job(job_id))["progress"]["done"] < rounds * SLOTS:
            assert job["finished_at"] is None, job["error"]
            sleep(0.1)
        folds_ended = perf_counter() - started
        service.wait(job_id)
        return folds_ended, perf_counter() - started

    timed_job(2)  # Each process loads the S3 client once.
    print_header(f"{ROUNDS * SLOTS:,} folds of 1 s on {SLOTS} slots", "Time", "Of the ideal")
    for name, seconds in zip(("To the last fold", "Whole job"), timed_job(ROUNDS), strict=True):
        print_row(name, duration(seconds), f"{ROUNDS / seconds:.0%}")


def claim_and_commit(settings, worker, start):
    """A slot whose folds take no time: all that is left is its work in the database."""
    deployment = replace(connect(Settings(**settings))[0], takes_one=True, publish=list)
    sleep(max(start - time(), 0))
    done = 0
    while time() < start + CLAIM_SECONDS:
        if claim := claim_next(deployment, worker):
            [[fold, _]] = claim.work.spans
            row = {"model": 0, "fold": fold, "n_train": 1, "n_test": 1, "fit_seconds": 0}
            columns = {name: [value] for name, value in (row | {"scores": "[0]"}).items()}
            stored = StoredOutput(0, f"file-{fold}", "refit", 1, [])
            commit_folds(deployment, claim, UnitOutput([stored], columns))
            done += 1
    deployment.database.engine.dispose()
    return done


def cpu_seconds(server):
    """With that of its children, running or ended."""
    total, parent = 0, psutil.Process(server.process.pid)
    for process in (parent, *parent.children()):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def database_limit(service, postgres):
    request = service.request(noisy_table(), models=[QUICK], metrics=["mae"], cache=False)
    cv = {"method": "leave_p_out", "p": 3, "max_splits": 100_000}
    job_id = service.submit(request | {"cv": cv})
    while not (versions := service.job(job_id)["versions"]):
        sleep(0.05)
    for process in service.processes:
        process.kill()
    worker = WorkerInfo("default", SLOTS, Installation(versions=versions, names=[]))
    with service.database.writing() as connection:
        connection.execute(text("DELETE FROM workers"))
        connection.execute(text("DELETE FROM units WHERE state <> 'waiting' AND cut_from > 0"))
        connection.execute(text("UPDATE units SET seconds_per_fold = 1"))
        job = connection.scalar(text("SELECT max(job) FROM units"))
        connection.info["queued"] = []
        dispatch(connection, job, SLOTS)
    report_alive(service.database, worker, seconds=600)

    print_header(
        "Slots that only claim and commit, on one job", "Units a second", "Postgres CPU a unit"
    )
    for count in (1, 2, 4):
        before, start = cpu_seconds(postgres), time() + 0.5
        with ProcessPoolExecutor(count, mp_context=get_context("fork")) as pool:
            given = service.settings, worker, start
            slots = [pool.submit(claim_and_commit, *given) for _ in range(count)]
        done = sum(each.result() for each in slots)
        sleep(0.2)
        cost = (cpu_seconds(postgres) - before) / done
        print_row(count, f"{done / CLAIM_SECONDS:.0f}", duration(cost))


def main():
    with (
        tempfile.TemporaryDirectory() as name,
        Postgres() as postgres,
        Redis() as redis,
        S3() as s3,
        s3.in_use() as client,
    ):
        folder = Path(name)
        few_slots(folder)
        urls = {"database_url": postgres.url(), "broker_url": redis.url()}
        options = urls | {"store_url": new_bucket(client)} | with_faulty_plugin(folder)
        with Service(folder, slots=0, **options) as service:
            homes = [folder / f"worker-{number}" for number in range(WORKERS)]
            for worker in [service.start_worker(SLOTS_EACH, False, home=home) for home in homes]:
                worker.wait_for_event("worker_started")
            near_the_ideal(service)
            database_limit(service, postgres)


if __name__ == "__main__":
    main()
