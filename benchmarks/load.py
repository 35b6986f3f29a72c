"""The service under load: fairness, polls, long polls, a large upload, and many stored jobs."""

import asyncio
import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import aiohttp
import numpy as np
import psutil
from sqlalchemy import insert, select

from benchmarks.measuring import duration, interleaved, print_header, print_row, set_ups, timed
from benchmarks.workloads import numbers
from harness.jobs import ENDLESS, QUICK, noisy_table
from harness.servers import Postgres, Redis, is_gone, wait_for
from harness.service import Service
from harness.tables import frame_of
from harness.trials import with_faulty_plugin
from tenfold.db.keys import create_key
from tenfold.db.tables import jobs, labels

BACKLOG, LONG_FOLD_SECONDS = 1200, 5
SHORT_FOLDS = {"method": "leave_p_out", "p": 3, "max_splits": 100_000}


async def poll_latencies(url, rate, seconds):
    """Each poll is timed from when it was due, so a stall cannot hide the polls behind it."""
    async with aiohttp.ClientSession() as session:

        async def poll(due):
            async with session.get(url, raise_for_status=True) as response:
                await response.read()
            return perf_counter() - due

        started, polls = perf_counter(), []
        for number in range(rate * seconds):
            await asyncio.sleep((due := started + number / rate) - perf_counter())
            polls.append(asyncio.create_task(poll(due)))
        return await asyncio.gather(*polls)


def p99(service, job_id):
    latencies = asyncio.run(poll_latencies(f"{service.url}/v1/jobs/{job_id}", 200, 8))
    return duration(np.quantile(latencies, 0.99))


async def cost_of_waiters(service, job_id, waiters=1000):
    api = psutil.Process(service.api.popen.pid)
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(service.url, connector=connector) as session:

        async def wait():
            async with session.get(f"/v1/jobs/{job_id}?wait=60") as response:
                return (await response.json())["status"]

        waiting = asyncio.gather(*(wait() for _ in range(waiters)))
        await asyncio.sleep(5)
        cost = f"{api.num_threads()} threads"
        if not service.is_embedded:
            [(open_,)] = service.sql(
                "SELECT count(*) FROM pg_stat_activity WHERE datname = 'postgres'"
            )
            cost += f", {open_} connections"
        service.http.post(f"/v1/jobs/{job_id}/cancel")
        assert await waiting == ["cancelled"] * waiters
    return cost


def time_to_stop_fits(service, request):
    job_id = service.submit(request)
    sleep(1)
    # The processes that read tables are idle, and stay.
    fitting = [each for each in service.worker.fit_processes() if each.cpu_percent(0.2) > 20]
    assert len(fitting) == service.slots
    service.http.post(f"/v1/jobs/{job_id}/cancel")
    return duration(timed(partial(wait_for, lambda: all(map(is_gone, fitting))))[0])


@contextmanager
def busy(service, request):
    """A job of 100,000 short folds, which fills both cores for the whole block."""
    large = service.submit(request | {"cv": SHORT_FOLDS})
    wait_for(lambda: service.job(large)["progress"]["done"] > 500)
    yield large
    assert service.job(large)["status"] == "running", "the load ended before the measurement"
    service.http.delete(f"/v1/jobs/{large}")


def under_load(service, upload):
    small = service.request(noisy_table(), models=[QUICK], cache=False)
    with busy(service, small):
        behind = max(timed(partial(service.run, small))[0] for _ in range(5))
    figures = {"A 5-fold job behind 100,000 short folds, worst of 5": duration(behind)}
    with busy(service, small) as large:
        figures["200 polls a second with both cores busy, p99"] = p99(service, large)
    with busy(service, small) as large, ThreadPoolExecutor() as pool:
        uploading = pool.submit(service.http.post, "/v1/datasets", content=io.BytesIO(upload))
        figures["The same during a 100 MB upload"] = p99(service, large)
        uploading.result().raise_for_status()
    endless = small | {"models": [ENDLESS]}
    figures["From a cancel until its native fits are gone"] = time_to_stop_fits(service, endless)
    figures["1,000 waiting long polls"] = asyncio.run(
        cost_of_waiters(service, service.submit(endless))
    )
    return figures


def copy_job(service, job_id, numbers):
    """Stores copies of a real job, labelled team:a."""
    with service.database.writing() as connection:
        row = connection.execute(select(jobs).filter_by(id=job_id)).one()._asdict()
    del row["seq"]
    for start in range(0, len(numbers), 5_000):
        copies = [row | {"id": f"copy{number}"} for number in numbers[start : start + 5_000]]
        with service.database.writing() as connection:
            added = connection.scalars(insert(jobs).returning(jobs.c.seq), copies).all()
            connection.execute(
                insert(labels).values(key="team", value="a"), [{"job": seq} for seq in added]
            )


def with_many_jobs(service):
    job = service.evaluate(noisy_table(), models=[QUICK], labels={"team": "b"})
    paths = {
        "poll": f"/v1/jobs/{job['id']}",
        "list": "/v1/jobs?limit=50",
        "list by status": "/v1/jobs?limit=50&status=failed",
        "list by common label": "/v1/jobs?limit=50&label=team:a",
        "list by rare label": "/v1/jobs?limit=50&label=team:b",
    }
    calls = {name: partial(service.http.get, path) for name, path in paths.items()}
    copy_job(service, job["id"], range(100))
    few = interleaved(calls, 100)
    copy_job(service, job["id"], range(100, 100_000))
    if not service.is_embedded:
        service.sql("ANALYZE")  # As autovacuum would have, long before this many jobs ran.
    sleep(2)
    many = interleaved(calls, 100)
    return {
        f"100,000 jobs stored, against 100: {name}": f"{duration(after)}, {after / few[name]:.2f}x"
        for name, after in many.items()
    }


def behind_others(folder, **urls):
    """Two slots, and a job that takes about 0.3 s alone."""
    with Service(folder, **with_faulty_plugin(folder.parent), **urls) as service:

        def act_as(key):
            service.http.headers["Authorization"] = f"Bearer {key}"

        def request(key, seconds, folds):
            act_as(key)
            model = {"estimator": "Faulty", "params": {"seconds": seconds}, "preprocess": "none"}
            cv = {"method": "kfold", "n_splits": folds}
            return service.request(noisy_table(), models=[model], cv=cv, cache=False)

        ours, theirs = (create_key(service.database, name, name, False)[1] for name in "ab")
        small, backlog = request(ours, 0.08, 5), request(theirs, 0.08, 5)
        long_folds = request(theirs, LONG_FOLD_SECONDS, 100)

        def small_job():
            act_as(ours)
            return timed(partial(service.run, small))[0]

        figures = {"A small job alone": min(small_job() for _ in range(3))}
        act_as(theirs)
        long_job = service.submit(long_folds)
        sleep(0.5)
        figures[f"Behind folds of {LONG_FOLD_SECONDS} s"] = small_job()
        act_as(theirs)
        service.http.delete(f"/v1/jobs/{long_job}")
        waiting = [service.submit(backlog) for _ in range(BACKLOG)]
        figures[f"Behind another project's {BACKLOG:,} jobs, worst of 5"] = max(
            small_job() for _ in range(5)
        )
        act_as(theirs)
        assert service.job(waiting[0])["status"] == "succeeded", "older jobs end first"
        assert service.job(waiting[BACKLOG // 4])["status"] == "queued", "the backlog was too short"
    return {name: duration(seconds) for name, seconds in figures.items()}


def fairness():
    with TemporaryDirectory() as name, Postgres() as postgres, Redis() as redis:
        urls = {"database_url": postgres.url(), "broker_url": redis.url()}
        figures = [behind_others(Path(name, "a"), **urls), behind_others(Path(name, "b"))]
    print_header("Fairness", "Postgres", "Embedded")
    for name in figures[0]:
        print_row(name, *(each[name] for each in figures))


def main():
    fairness()
    upload = frame_of(*numbers(100_000, 50)()).to_csv(index=False).encode()
    with set_ups() as services:
        figures = [under_load(each, upload) | with_many_jobs(each) for each in services.values()]
    print_header("Load", *services)
    for name in figures[0]:
        print_row(name, *(each[name] for each in figures))


if __name__ == "__main__":
    main()
