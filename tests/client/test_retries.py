"""The client against a real service, through a gateway that fails on cue."""

from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from uuid import uuid4

import pandas as pd
import pytest

from harness.jobs import QUICK, noisy_table
from tenfold_client import (
    Client,
    InvalidRequest,
    ServiceError,
    Unavailable,
    transport,
)

FORWARDED = ("content-type", "idempotency-key")


class Gateway(BaseHTTPRequestHandler):
    """Each call takes the next of `server.faults`: a status, "lost", "cut" or None."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        fault = self.server.faults.pop(0) if self.server.faults else None
        self.server.calls.append(self.command)
        if isinstance(fault, int):
            return self.answer(fault, {"Retry-After": "2", "Content-Type": "text/html"}, b"<p>")
        headers = {name: self.headers[name] for name in FORWARDED if name in self.headers}
        real = self.server.service.http.request(
            self.command, self.path, content=body, headers=headers
        )
        if fault != "lost":
            kind = {"Content-Type": real.headers.get("content-type", "")}
            self.answer(real.status_code, kind, real.content, cut=fault == "cut")
        return None

    do_GET = do_POST = do_DELETE = relay

    def answer(self, status, headers, body, cut=False):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def gateway(embedded):
    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server:
        server.service, server.faults, server.calls = embedded, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        with closing(Client(server.url, trust_env=False)) as server.client:
            yield server
        server.shutdown()


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(transport, "sleep", taken.append)
    return taken


def test_lost_answers_make_one_job(gateway, client, pauses):
    labels = {"case": uuid4().hex}
    gateway.faults = ["cut", None, "lost", 503, "cut", None, "lost", 502]
    job = gateway.client.evaluate(noisy_table(), "y", models=QUICK, labels=labels)
    assert job.refresh().status == "succeeded"
    assert gateway.calls[:6] == ["POST"] * 6
    assert [each.id for each in client.jobs(labels=labels)] == [job.id]


def test_retry_after_is_honoured_and_pauses_grow(gateway, pauses):
    gateway.faults = [429, "lost", "lost", 503]
    assert "limits" in gateway.client.catalog()
    assert pauses[0] > 2
    assert pauses[1] < pauses[2] < 2 < pauses[3]


def test_a_cut_download_starts_again(gateway, pauses, tmp_path):
    job = gateway.client.evaluate(noisy_table(), "y", models=QUICK)
    whole = job.predictions()
    gateway.faults = ["cut", None, "cut"]
    pd.testing.assert_frame_equal(job.predictions(), whole)
    job.save_predictions(tmp_path / "held.csv")
    assert pd.read_csv(tmp_path / "held.csv")["row"].tolist() == whole["row"].tolist()

    gateway.faults = ["cut", 500]
    with pytest.raises(ServiceError):
        job.save_predictions(tmp_path / "never.csv")
    assert [each.name for each in tmp_path.iterdir()] == ["held.csv"]


def test_a_delete_whose_answer_is_lost_has_succeeded(gateway, pauses):
    job = gateway.client.submit(noisy_table(), "y", models=QUICK)
    gateway.faults = ["lost"]
    job.delete()
    assert gateway.calls[-2:] == ["DELETE", "DELETE"]


def test_a_call_that_may_have_acted_is_not_repeated_without_a_key(
    gateway, embedded, client, pauses
):
    name, source = uuid4().hex, (embedded.files / "later.csv").as_uri()
    gateway.faults = [429, 408, "lost"]
    with pytest.raises(Unavailable):
        gateway.client.schedules.create("@daily", source, "y", name=name, paused=True)
    (made,) = [each for each in client.schedules if each["name"] == name]
    client.schedules.delete(made["id"])


def test_gives_up_in_time_and_keeps_secrets(gateway):
    gateway.faults = ["lost"] * 50
    url = gateway.url.replace("//", "//me:hunter2@")
    with (
        Client(url, retry_seconds=0.3, trust_env=False) as brief,
        pytest.raises(Unavailable) as caught,
    ):
        brief.catalog()
    assert 1 < len(gateway.calls) < 6
    assert gateway.url in str(caught.value)
    assert "hunter2" not in f"{caught.value!r} {brief!r}"


def test_refusals_and_strange_answers_are_not_retried(gateway):
    with pytest.raises(InvalidRequest):
        gateway.client.submit_request({})
    gateway.faults = [200]
    with pytest.raises(ServiceError, match="not as Tenfold does"):
        gateway.client.catalog()
    assert gateway.calls == ["POST", "GET"]
