"""Every stated limit, just under and just over, on a service that is killed at 3 GiB."""

import json
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from threading import Event, Thread
from time import monotonic, sleep

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pytest

from harness.jobs import ENDLESS, QUICK, noisy_table
from harness.large_inputs import (
    digits,
    head_of,
    new_key_on_each_row,
    parquet_of,
    repeated,
    rest_of,
    stalled,
    zstd_of,
)
from harness.s3 import S3
from harness.servers import wait_for
from harness.service import Service
from tenfold.spec.limits import LIMITS

MIB = 1 << 20
CAP = 3072 * MIB
SECONDS = 120
API_GROWTH = 150 * MIB
JSON = {"Content-Type": "application/json"}
DUMMY = {"estimator": "DummyRegressor"}


def held(process):
    with suppress(psutil.Error):
        memory = process.memory_info()
        return memory.rss - memory.shared
    return 0


@contextmanager
def capped(folder, **settings):
    """Notes the most that the API's own process, and all processes together, have grown by."""
    defaults = {"read_memory_bytes": 1536 * MIB, "fold_memory_bytes": 2200 * MIB}
    with Service(folder, slots=1, **defaults | settings) as service:
        service.http.timeout = SECONDS
        api, ended = psutil.Process(service.api.popen.pid), Event()
        at_start = held(api), sum(map(held, [api, *api.children(recursive=True)]))
        service.growth = service.growth_in_all = 0

        def watch():
            while not ended.wait(0.02):
                with suppress(psutil.Error):
                    total = sum(map(held, [api, *api.children(recursive=True)]))
                    service.growth = max(service.growth, held(api) - at_start[0])
                    service.growth_in_all = max(service.growth_in_all, total - at_start[1])
                    if total > CAP:
                        service.api.kill()

        Thread(target=watch, daemon=True).start()
        try:
            yield service
            assert service.http.get("/readyz").status_code == 200
            print(f"API +{service.growth >> 20} MiB, all +{service.growth_in_all >> 20} MiB")
            assert service.growth < API_GROWTH
        finally:
            ended.set()


@pytest.fixture(scope="class")
def roomy(tmp_path_factory):
    """Shared only within a class: a fit and a read may each take most of the cap."""
    with capped(tmp_path_factory.mktemp("roomy")) as service:
        yield service


def outcome(response):
    """The problem's code, or None."""
    assert response.status_code < 500, response.text
    return response.json()["code"] if response.is_error else None


def upload(service, content):
    return outcome(service.http.post("/v1/datasets", content=content))


def planned(service, request):
    """A job that is accepted must get as far as its folds."""
    response = service.http.post("/v1/jobs", json=request)
    if response.is_success:
        job_id = response.json()["id"]
        wait_for(lambda: (job := service.job(job_id))["progress"]["total"] or job["error"], SECONDS)
        assert service.job(job_id)["error"] is None
        service.http.delete(f"/v1/jobs/{job_id}")
    return outcome(response)


def numbers(rows):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 2)), columns=["x", "y"])


def job_on(service, rows, results=1, **cv):
    grid = {"constant": list(range(results))}
    model = DUMMY | {"params": {"strategy": "constant"}, "grid": grid}
    return planned(service, service.request(numbers(rows), models=[model], cv=cv))


def raw_job(service, body):
    code = outcome(service.http.post("/v1/jobs", content=body, headers=JSON))
    return None if code == "invalid_request" else code  # It got as far as being understood.


def rows_of(count):
    whole, extra = divmod(count, 1_000_000)
    if extra:
        return zstd_of(b"x\n" + b"1\n" * extra, b"1\n" * 1_000_000, whole)
    return parquet_of(pa.table({"x": np.ones(1_000_000, bool)}), whole)


def classes_of(service, count):
    frame = numbers(3 * count).assign(y=[f"class {at % count}" for at in range(3 * count)])
    models, cv = [{"estimator": "DummyClassifier"}], {"method": "kfold", "n_splits": 2}
    return planned(service, service.request(frame, task="classification", models=models, cv=cv))


def folds_of(service, count, results=1):
    return job_on(service, 2100, results, method="leave_p_out", p=2, max_splits=count)


def long_poll(service, seconds):
    job = service.evaluate(noisy_table(), models=[QUICK])
    return outcome(service.http.get(f"/v1/jobs/{job['id']}", params={"wait": seconds}))


# For each limit: a trial at a given size, and the smallest step that the trial can take.
TRIALS = {
    "request_bytes": (lambda s, n: raw_job(s, "{}".ljust(n)), 1),
    "request_nesting": (lambda s, n: raw_job(s, "[" * n + "1" + "]" * n), 1),
    "request_values": (lambda s, n: raw_job(s, json.dumps([0] * (n - 1))), 1),
    "rows": (lambda s, n: upload(s, rows_of(n)), 1),
    "columns": (
        lambda s, n: upload(s, pd.DataFrame(np.eye(3, n)).add_prefix("x").to_csv(index=False)),
        1,
    ),
    "classes": (classes_of, 1),
    "results": (lambda s, n: job_on(s, 20, n, method="kfold"), 1),
    "folds": (folds_of, 1),
    "fold_results": (lambda s, n: folds_of(s, n // 100, 100), 100),
    "predictions": (lambda s, n: job_on(s, n // 1000, 1000, method="kfold"), 1000),
    "stored_split_rows": (
        lambda s, n: job_on(s, 100_000, method="bootstrap", n_splits=n // 100_000),
        100_000,
    ),
    "page_items": (lambda s, n: outcome(s.http.get("/v1/jobs", params={"limit": n})), 1),
    "wait_seconds": (long_poll, 1),
}


class TestFixedLimits:
    @pytest.mark.parametrize(("name", "limit"), LIMITS.model_dump().items())
    def test_a_fixed_limit(self, roomy, name, limit):
        trial, step = TRIALS[name]
        assert trial(roomy, limit + step) not in (None, "read_out_of_memory", "read_timeout")
        assert trial(roomy, limit) is None


def test_small_files_that_unpack_to_gigabytes(roomy):
    long = pa.table({"x": repeated("x" * 5000, 500_000)})
    assert upload(roomy, parquet_of(long, 4, store_schema=False)) == "dataset_too_large"
    assert upload(roomy, parquet_of(long)) == "read_out_of_memory"
    assert upload(roomy, digits(30_000_000)) == "read_out_of_memory"
    assert upload(roomy, new_key_on_each_row(100_000)) == "too_many_columns"
    job_id = roomy.submit(roomy.request(noisy_table(), models=[{"name": "m", "external": True}]))
    wait_for(lambda: roomy.job(job_id)["progress"]["total"])
    zeros = pa.table(dict.fromkeys(["fold", "row", "predicted"], np.zeros(1_000_000)))
    posted = roomy.http.post(f"/v1/jobs/{job_id}/predictions", content=parquet_of(zeros, 150))
    assert outcome(posted) == "too_many_predictions"


def test_paused_downloads_hold_little(roomy):
    job = roomy.evaluate(numbers(1_000_000), models=[DUMMY], cv={"method": "kfold"})
    api = psutil.Process(roomy.api.popen.pid)
    before, asked = held(api), head_of("GET", f"/v1/jobs/{job['id']}/predictions")
    with ExitStack() as stack:
        for connection in [stack.enter_context(stalled(roomy.port, asked)) for _ in range(8)]:
            assert connection.recv(99).startswith(b"HTTP/1.1 200")
        sleep(2)
        print(f"Eight paused downloads hold {held(api) - before >> 20} MiB")
        assert held(api) - before < 80 * MIB
    scratch = roomy.settings["home"] / "scratch"
    wait_for(lambda: not any(scratch.iterdir()))
    assert len(roomy.table(job, "predictions")) == 1_000_000


def test_uploads_share_one_allowance_and_each_that_fits_alone_is_read(tmp_path):
    fitting = [digits(1_200_000 + 1000 * at) for at in range(4)]
    with capped(tmp_path, read_memory_bytes=400 * MIB) as service, ThreadPoolExecutor(8) as pool:
        contents = [*fitting, *[digits(10_000_000)] * 4]
        found = list(pool.map(lambda content: upload(service, content), contents))
        assert found == [None] * 4 + ["read_out_of_memory"] * 4
        # Each of the two processes also counts the libraries that it shares with the others.
        assert service.growth_in_all < (400 + 2 * 250) * MIB


def test_the_settings_on_bytes_time_and_stalls(tmp_path):
    limits = {"read_timeout_seconds": 3, "transfer_timeout_seconds": 4}
    with capped(tmp_path, max_dataset_bytes=200 * MIB, **limits) as service:
        for length, status in ((200 * MIB + 1, b"413"), (200 * MIB, b"408")):
            with stalled(service.port, head_of("POST", "/v1/datasets", length)) as connection:
                assert connection.recv(99).split()[1] == status
        assert upload(service, zstd_of(b"", b'{"x": 1}\n' * 10**6, 20)) == "read_timeout"
        api = psutil.Process(service.api.popen.pid)
        before, begun = api.num_fds(), head_of("POST", "/v1/datasets", MIB) + bytes(70_000)
        connections = [stalled(service.port, begun) for _ in range(350)]
        assert upload(service, "x,y\n1,2\n3,5\n") is None
        assert api.num_fds() < before + 350 + 60
        for connection in connections:
            with connection:
                assert connection.recv(99).split()[1] in (b"408", b"429")
        wait_for(lambda: api.num_fds() < before + 15)
        assert rest_of(stalled(service.port, b"GET /readyz HT")) == b""


def test_a_reader_that_crashes_leaves_a_refusal(roomy):
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(upload, roomy, zstd_of(b"", b'{"x": 1}\n' * 10**6, 20))

        def reader():
            files = ((p, file) for p in roomy.api.fit_processes() for file in p.open_files())
            return next((p for p, file in files if file.path.endswith("unpacked")), None)

        wait_for(reader).send_signal(signal.SIGABRT)
        assert answer.result() == "unreadable_file"
    assert upload(roomy, "x,y\n1,2\n3,6\n") is None


def test_thousands_of_names_in_another_letter_case_take_no_longer(roomy):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 8000))).add_prefix("x")
    dataset = {"id": roomy.upload(frame.assign(y=frame.x0 + frame.x1)), "target": "y"}
    seconds = []
    for names in (frame.columns, frame.columns, frame.columns.str.upper()):
        started = monotonic()
        job_id = roomy.submit({"dataset": dataset | {"features": list(names)}, "models": [DUMMY]})
        seconds.append(monotonic() - started)
        roomy.http.delete(f"/v1/jobs/{job_id}")
    print(seconds)
    assert seconds[2] < 2 * max(seconds[:2])


def test_an_s3_endpoint_that_never_answers(tmp_path):
    with S3() as server, server.in_use() as client:
        client.mkdir("s3://store")
        settings = {"store_url": "s3://store", "source_timeout_seconds": 3}
        with capped(tmp_path, **settings) as service:
            request = service.request(noisy_table(), models=[ENDLESS])
    shutil.rmtree(tmp_path / "home" / "cache")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"http://127.0.0.1:{silent.getsockname()[1]}"
        env = server.environment | {"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": endpoint}
        with (
            capped(tmp_path, env=env, allowed_uris="s3://data", **settings) as service,
            ThreadPoolExecutor() as pool,
        ):
            from_s3 = {"dataset": {"uri": "s3://data/table.csv", "target": "y"}, "models": [QUICK]}
            started = monotonic()
            assert service.run(from_s3, "failed")["error"]["code"] == "source_timeout"
            assert monotonic() - started < 12
            job_id, started = service.submit(from_s3), monotonic()
            submissions = [pool.submit(service.submit, request) for _ in range(4)]
            sleep(0.5)
            assert service.http.get("/readyz").is_success
            assert service.http.post(f"/v1/jobs/{job_id}/cancel").is_success
            assert service.http.delete(f"/v1/jobs/{job_id}").is_success
            assert not any(each.done() for each in submissions)
            assert all(each.result() for each in submissions)
            assert monotonic() - started < 8
