"""How time and memory grow with workers, rows and folds; and a new dataset's first job."""

import io
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import sleep

from benchmarks.measuring import duration, interleaved, print_header, print_row, set_ups, timed
from benchmarks.workloads import SCALER, classes, numbers
from harness.tables import frame_of

RIDGE = {"models": [{"estimator": "Ridge", "preprocess": SCALER}], "cache": False}
# Longer than a fit process keeps its last job open.
SETTLE_SECONDS = 6


def peak_above_idle(service, action):
    """The most that any fit process grew, in bytes, mapped files included."""
    sleep(SETTLE_SECONDS)
    idle = {process: process.memory_info().rss for process in service.worker.fit_processes()}
    peak = 0
    with ThreadPoolExecutor() as pool:
        running = pool.submit(action)
        while not running.done():
            peak = max(peak, *(each.memory_info().rss - before for each, before in idle.items()))
            sleep(0.002)
        running.result()
    return peak


def growth(services, title, frame, cv):
    cells, body = [], frame.to_parquet(index=False)
    for service in services.values():

        def first_job(service=service):
            dataset = service.http.post("/v1/datasets", content=io.BytesIO(body)).json()
            request = {"dataset": {"id": dataset["id"], "target": "y"}, "cv": cv, **RIDGE}
            return service.run(request)["request"]

        first, request = timed(first_job)
        memory = peak_above_idle(service, run := partial(service.run, request))
        again = interleaved({"warm": run}, 3)["warm"]
        cells.append(f"{duration(again)}; {duration(first)}; {memory / 1e6:.0f} MB")
    print_row(title, f"{frame.memory_usage().sum() / 1e6:.3g} MB", *cells)


def worker_scaling(rows):
    frame = frame_of(*classes(rows, 30)())
    fields = {"models": [{"estimator": "SVC"}], "cv": {"n_splits": 8}, "cache": False}
    with set_ups(slots=1) as one, set_ups(slots=2) as two:
        actions = {
            (name, slots): partial(service.run, service.request(frame, **fields))
            for slots, services in ((1, one), (2, two))
            for name, service in services.items()
        }
        seconds = interleaved(actions, 3)
    for name in one:
        alone, pair = seconds[name, 1], seconds[name, 2]
        print_row(f"{rows:,} x 30, {name}", duration(alone), duration(pair), f"{alone / pair:.2f}x")


def main():
    with set_ups() as services:
        print_header("Scaler + ridge: warm; first, with upload; peak memory", "Table", *services)
        for rows in (50_000, 500_000):
            ten_fold = {"method": "kfold", "n_splits": 10}
            growth(services, f"10-fold, {rows:,} x 50", frame_of(*numbers(rows, 50)()), ten_fold)
        for rows in (100_000, 1_000_000):
            frame = frame_of(*numbers(rows, 5)())
            growth(services, f"Leave-one-out, {rows:,} x 5", frame, {"method": "leave_one_out"})
    print_header("8 even SVC folds", "One worker", "Two", "Ratio")
    for rows in (9_000, 16_000):
        worker_scaling(rows)


if __name__ == "__main__":
    main()
