import base64
import hmac
import json

import pytest

from harness.jobs import ENDLESS, QUICK, noisy_table
from harness.manuals import blocks
from harness.servers import wait_for
from harness.service import Service
from harness.webserver import web_server
from tenfold.automation.webhooks.sending import send
from tenfold.settings import Settings

pytestmark = pytest.mark.xdist_group("webhooks")
KEY = b"a key that only these tests use!"
SECRET = f"whsec_{base64.b64encode(KEY).decode()}"


@pytest.fixture(scope="module")
def receiver():
    with web_server() as server:
        yield server


@pytest.fixture(scope="module")
def sender(receiver, postgres, redis, tmp_path_factory):
    settings = {"database_url": postgres.new_database(), "broker_url": redis.new_database()}
    settings |= {"allowed_webhooks": f"{receiver.url}/hooks", "webhook_secret": SECRET}
    with Service(tmp_path_factory.mktemp("sender"), slots=1, **settings) as service:
        yield service


def delivery_once(sender, job_id, **wanted):
    def reached():
        delivery = sender.http.get(f"/v1/jobs/{job_id}/webhook").json()
        return wanted.items() <= delivery.items() and delivery

    return wait_for(reached)


def test_a_message_is_signed_as_the_standard_says(sender, receiver):
    fields = {"models": [{"estimator": "Ridge"}, QUICK], "cv": {"final_test_size": 0.2}}
    table = noisy_table().assign(y=lambda table: table["y"][1:])
    job = sender.evaluate(table, webhook=receiver.put("/hooks/signed"), **fields)
    delivery_once(sender, job["id"], state="delivered", attempts=1)
    [(headers, body)] = receiver.posted["/hooks/signed"]

    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    signature = base64.b64encode(hmac.digest(KEY, signed, "sha256")).decode()
    assert headers["webhook-signature"] == f"v1,{signature}"
    names = {"secret": SECRET, "body": body, "headers": headers}
    exec(*blocks("docs/reference/webhooks.md", "python"), names)
    assert names["event"]["type"] == "job.succeeded"
    assert names["event"]["data"]["best"] == job["results"][0]
    for field in ("final_test", "selected", "findings"):
        assert job[field]
        assert names["event"]["data"][field] == job[field]


def test_it_is_retried_from_the_database_by_another_process(sender, receiver):
    url = receiver.put("/hooks/flaky", status=500)
    job_id = sender.submit(sender.request(noisy_table(), models=[ENDLESS], webhook={"url": url}))
    delivery_once(sender, job_id, state="waiting")
    sender.http.post(f"/v1/jobs/{job_id}/cancel")
    assert delivery_once(sender, job_id, state="pending", last_status=500)["next_attempt_at"]

    sender.worker.kill()
    sender.api.kill()
    receiver.put("/hooks/flaky")
    sender.start_worker(wait=False)
    sender.start_api()
    delivery_once(sender, job_id, state="delivered")
    messages = receiver.posted["/hooks/flaky"]
    assert len(messages) > 1
    assert len({(headers["webhook-id"], body) for headers, body in messages}) == 1
    assert json.loads(messages[0][1])["type"] == "job.cancelled"


def test_a_redirect_is_not_followed_and_gone_is_final(sender, receiver):
    moved = receiver.put("/hooks/moved", status=307, location=receiver.put("/outside"))
    for url, state, status in (
        (moved, "pending", 307),
        (receiver.put("/hooks/x", status=410), "failed", 410),
    ):
        job = sender.evaluate(noisy_table(), models=[QUICK], webhook=url)
        delivery_once(sender, job["id"], state=state, last_status=status)
    assert "/outside" not in receiver.posted


@pytest.mark.parametrize("path", ["/outside", "/hooks-too", "/hooks/../outside", "/hooks/%2e%2e/a"])
def test_only_allowed_prefixes_are_called(sender, receiver, path):
    problem = sender.refusal(sender.request(noisy_table(), webhook=receiver.url + path))
    assert "TENFOLD_ALLOWED_WEBHOOKS" in problem["detail"]


def test_none_is_allowed_by_default(embedded, receiver):
    request = embedded.request(noisy_table(), webhook=f"{receiver.url}/hooks/a")
    assert embedded.refusal(request)["code"] == "webhook_not_allowed"


def test_the_environments_proxy_is_used_and_no_proxy_is_obeyed(receiver, monkeypatch):
    url = receiver.put("/hooks/proxied")
    settings = Settings(allowed_webhooks=receiver.url, webhook_secret=SECRET)
    with web_server() as proxy:
        proxy.put(url, status=202)
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert send(settings, url, "msg_1", "{}").status == 202
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert send(settings, url, "msg_2", "{}").status == 200
    assert proxy.asked == [url]
