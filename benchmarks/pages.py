"""The dashboard in Chromium, and its downloads, on a small job and on large ones.

A page is open at its load event, when every plot has arrived. Each visit has an empty cache.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import numpy as np
from sklearn.datasets import make_classification, make_regression

from benchmarks.measuring import duration, print_header, print_row, timed
from harness.browsing import chromium, pictures_drawn
from harness.service import Service
from harness.tables import frame_of

REPEATS = 3
PAGES = {
    "Jobs": "/?label=size:{size}",
    "Results": "/jobs/{id}",
    "Diagnostics": "/jobs/{id}/diagnostics",
    "Folds": "/jobs/{id}/folds",
    "Setup": "/jobs/{id}/setup",
    "History": "/history?label=size:{size}",
    "Schedules": "/schedules",
    "Upload": "/new",
    "New job": "/new/{dataset[id]}",
}


def run_jobs(service):
    def classes(rows):
        return frame_of(*make_classification(rows, 5, random_state=0))

    def numbers(rows):
        return frame_of(*make_regression(rows, 5, noise=20, random_state=0))

    logistic, ridge = {"estimator": "LogisticRegression"}, {"estimator": "Ridge"}
    grid = ridge | {"grid": {"alpha": np.logspace(-2, 3, 1000).tolist()}}
    shapes = {
        "Small job": (classes(500), logistic, {}),
        "1,000,000 predictions": (classes(10**6), logistic, {}),
        "1,000,000 folds": (numbers(10**6), ridge, {"method": "leave_one_out"}),
        "1,000 models": (numbers(1000), grid, {}),
    }
    jobs = {}
    for size, (name, (table, model, cv)) in enumerate(shapes.items()):
        job = service.evaluate(table, models=[model], cv=cv, labels={"size": str(size)})
        schedule = {"cron": "0 0 1 1 *", "job": job["request"], "paused": True}
        service.http.post("/v1/schedules", json=schedule).raise_for_status()
        jobs[name] = job | {"size": size}
    return jobs


def seconds_to_open(browser, url):
    with browser.new_context() as context:
        page = context.new_page()
        assert page.goto(url).ok
        assert all(pictures_drawn(page))
        return page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart") / 1000


def download(service, path):
    started = time.perf_counter()
    with service.http.stream("GET", path) as response:
        response.raise_for_status()
        arrivals = [time.perf_counter() - started for _ in response.iter_raw()]
    return arrivals[0], arrivals[-1]


def polls_while(service, job, action):
    with ThreadPoolExecutor(1) as pool:
        running, seconds = pool.submit(action), []
        while not running.done():
            seconds.append(timed(lambda: service.job(job["id"]))[0])
            time.sleep(0.01)
        running.result()
    return duration(median(seconds)), duration(max(seconds))


def print_pages(service, jobs):
    with chromium() as browser:
        first = seconds_to_open(browser, f"{service.url}/jobs/{jobs['Small job']['id']}")
        print_header("Time to open", *jobs)
        for name, path in PAGES.items():
            urls = [service.url + path.format(**job) for job in jobs.values()]
            visits = [[seconds_to_open(browser, url) for _ in range(REPEATS)] for url in urls]
            print_row(name, *(duration(median(each)) for each in visits))
    print(f"\nThe first page with plots, which imports Matplotlib: {duration(first)}.")


def print_downloads(service, jobs):
    jobs = {name: jobs[name] for name in ("Small job", "1,000,000 predictions")}
    print_header("First byte / total", *jobs)
    for table in ("predictions", "splits"):
        for format in ("csv", "parquet"):
            paths = [f"/jobs/{job['id']}/{table}?format={format}" for job in jobs.values()]
            times = [np.median([download(service, p) for _ in range(REPEATS)], 0) for p in paths]
            print_row(f"{table}.{format}", *(" / ".join(map(duration, each)) for each in times))


def print_polls(service, job):
    def draw():
        for _ in range(10):
            service.http.get(f"/jobs/{job['id']}/diagnostics").raise_for_status()

    print_header("A poll of the API", "Median", "Slowest")
    print_row("Idle", *polls_while(service, job, lambda: time.sleep(2)))
    print_row("While plots are drawn without pause", *polls_while(service, job, draw))


def main():
    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        jobs = run_jobs(service)
        print_pages(service, jobs)
        print_downloads(service, jobs)
        print_polls(service, jobs["Small job"])


if __name__ == "__main__":
    main()
