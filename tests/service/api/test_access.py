"""Who gets in, what they see, and how much they may ask."""

import pytest

from harness.jobs import QUICK, noisy_table

pytestmark = pytest.mark.xdist_group("access")


def as_holder(service, key):
    service.http.headers["Authorization"] = f"Bearer {key}"
    return service


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "rebound.example"}, "loopback_only"),
        ({"Host": "localhost.example"}, "loopback_only"),
        ({"X-Forwarded-For": "192.0.2.1"}, "loopback_only"),
        ({"Origin": "https://elsewhere.example"}, "cross_site"),
        ({"Origin": "null"}, "cross_site"),
        ({"Sec-Fetch-Site": "cross-site"}, "cross_site"),
    ],
)
def test_with_no_key_only_local_callers_are_served(embedded, headers, code):
    for method, path in (("GET", "/v1/jobs"), ("POST", "/v1/datasets"), ("GET", "/metrics")):
        response = embedded.http.request(method, path, headers=headers)
        assert (response.status_code, response.json()["code"]) == (403, code)
    for own in ({"Origin": embedded.url}, {"Host": "localhost:1"}, {"Host": "[::1]:1"}):
        assert embedded.http.get("/v1/jobs?limit=1", headers=own).status_code == 200


def test_it_will_not_start_open_on_another_address(deployed):
    refused = deployed.command("api", "--host", "0.0.0.0", "--port", "0")
    assert (refused.returncode, "keys create" in refused.stderr) == (2, True)


def test_keys_and_projects(start_service, servers):
    service = start_service(**servers, slots=1)
    ours, reader, theirs = (
        service.command("keys", "create", "--project", *options).stdout.strip()
        for options in (["a"], ["a", "--read-only"], ["b"])
    )
    nameless = service.command("keys", "create", "--project", "")
    assert (nameless.returncode, nameless.stdout) == (2, "")
    stranger = service.http.get("/v1/jobs")
    assert (stranger.status_code, stranger.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert service.http.get("/healthz").status_code == 200
    assert as_holder(service, "tf_wrong").http.get("/v1/catalog").status_code == 401

    request = as_holder(service, ours).request(noisy_table(), models=[QUICK])
    job = service.run(request)
    job_path, dataset_path = f"/v1/jobs/{job['id']}", f"/v1/datasets/{job['dataset']['id']}"
    body = {"cron": "@yearly", "job": request}
    schedule = service.http.post("/v1/schedules", json=body).headers["Location"]
    changes = [
        ("DELETE", schedule),
        ("POST", f"{schedule}/run"),
        ("POST", f"{job_path}/predictions"),
        ("POST", f"{job_path}/external/heartbeat"),
    ]
    changes += [("DELETE", job_path), ("DELETE", dataset_path), ("POST", f"{job_path}/cancel")]
    changes += [("POST", f"/v1/datasets/by-hash/{job['dataset']['sha256']}")]
    assert service.http.request(*changes[-1]).status_code == 201

    assert as_holder(service, reader).job(job["id"]) == job
    assert service.refusal(request, 403)["code"] == "read_only_key"
    assert {service.http.request(*call).status_code for call in changes} == {403}

    as_holder(service, theirs)
    parts = ("", "/folds", "/predictions", "/splits", "/diagnostics", "/external", "/external/rows")
    reads = [("GET", dataset_path), *(("GET", job_path + part) for part in parts)]
    assert {service.http.request(*call).status_code for call in reads + changes} == {404}
    for kind in ("jobs", "datasets", "schedules", "scores"):
        assert service.items(f"/v1/{kind}") == []
    service.refusal(request, 404)
    assert service.evaluate(noisy_table(), models=[QUICK])["results"][0]["engine"] == "refit"

    listing = service.command("keys", "list").stdout
    everything = listing + str(service.sql("SELECT * FROM api_keys")) + service.api.log.read_text()
    assert not any(key in everything for key in (ours, reader, theirs))
    for line in listing.splitlines():
        assert service.command("keys", "revoke", line.split()[0]).returncode == 0
    assert service.http.get("/v1/jobs").status_code == 401
    del service.http.headers["Authorization"]
    assert service.http.get("/v1/jobs").status_code == 401


def test_limits_on_queue_upload_and_rate(start_service, servers):
    limits = {"max_queued_jobs": 2, "max_dataset_bytes": 50_000, "max_requests_per_second": 10}
    service = start_service(**servers, slots=0, **limits)
    request = service.request(noisy_table(), models=[QUICK])
    first, _ = service.submit(request), service.submit(request)
    assert "none is alive" in service.job(first)["waiting_for"]
    full = service.http.post("/v1/jobs", json=request)
    assert (full.status_code, full.json()["code"]) == (429, "queue_full")
    assert full.headers["Retry-After"]
    service.http.post(f"/v1/jobs/{first}/cancel")
    service.submit(request)

    rows = [b"a,b\n" + b"1,2\n" * 10_000] * 2
    for body in (b"".join(rows), iter(rows)):
        assert service.http.post("/v1/datasets", content=body).status_code == 413

    answers = [service.http.get("/v1/datasets") for _ in range(100)]
    limited = next(each for each in answers if each.status_code == 429)
    assert (limited.json()["code"], limited.headers["Retry-After"]) == ("rate_limited", "1")
