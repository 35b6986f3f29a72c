import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from harness.jobs import churn_table
from harness.manuals import blocks
from harness.servers import wait_for
from tenfold.jobs.ending import cancel_job
from tenfold.schedules.cron import next_tick
from tenfold.schedules.records import change_schedule, create_schedule, list_runs
from tenfold.schedules.runs import start_due
from tenfold.settings import Settings
from tenfold.spec.schedule import ScheduleChange, ScheduleRequest
from tenfold_migrations import migrate
from tenfold_workers.broker import connect

START = datetime(2027, 1, 1, 0, 30, tzinfo=UTC)
HOUR = timedelta(hours=1)


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        # Berlin skips 02:00 to 03:00 on 28 March 2027, and repeats it on 31 October.
        ("30 2 * * *", "03-27T00:00", ["03-27T01:30", "03-28T01:00", "03-29T00:30"]),
        ("30 2 * * *", "10-30T00:00", ["10-30T00:30", "10-31T00:30", "11-01T01:30"]),
        ("30 2 * * *", "10-31T01:10", ["11-01T01:30"]),
        ("@hourly", "10-30T23:30", ["10-31T00:00", "10-31T01:00", "10-31T02:00"]),
        ("@hourly", "03-27T23:30", ["03-28T00:00", "03-28T01:00", "03-28T02:00"]),
    ],
)
def test_ticks_across_clock_changes(cron, after, expected):
    moment = datetime.fromisoformat(f"2027-{after}Z")
    ticks = [moment := next_tick(cron, "Europe/Berlin", moment) for _ in expected]
    assert [f"{tick:%m-%dT%H:%M}" for tick in ticks] == expected


class Hourly:
    """A schedule on a deployment with no worker, whose clock the test turns."""

    def __init__(self, replicas, uri):
        self.replicas, self.deployment = replicas, replicas[0]
        request = ScheduleRequest(cron="@hourly", job={"dataset": {"uri": uri, "target": "y"}})
        self.id = create_schedule(self.deployment, "p", request, START).id

    def runs_by(self, hours):
        with ThreadPoolExecutor(len(self.replicas)) as pool:
            list(pool.map(lambda each: start_due(each, START + hours * HOUR), self.replicas))
        return list_runs(self.deployment, "p", self.id, 100, None).items

    def end(self, run):
        cancel_job(self.deployment, "p", run.job_id)


@pytest.fixture
def hourly(settings, tmp_path):
    (file := tmp_path / "data.csv").write_text("x,y\n1,2\n")
    configured = Settings(**settings, allowed_uris=[str(tmp_path)])
    replicas = [replace(connect(configured)[0], publish=list) for _ in range(4)]
    migrate(replicas[0].database)
    yield Hourly(replicas, str(file))
    for replica in replicas:
        replica.database.engine.dispose()


def test_replicas_make_one_run_for_each_tick(hourly):
    assert hourly.runs_by(0.4) == []
    for hours in range(1, 6):
        hourly.end(hourly.runs_by(hours)[0])
    assert [run.tick.hour for run in hourly.runs_by(5)] == [5, 4, 3, 2, 1]


def test_an_outage_or_a_slow_run_is_caught_up_once(hourly):
    [slow] = hourly.runs_by(10)
    assert hourly.runs_by(15) == [slow]
    hourly.end(slow)
    hourly.end(hourly.runs_by(15)[0])
    assert len(hourly.runs_by(15.4)) == 2
    assert len(hourly.runs_by(15.5)) == 3


def test_a_pause_is_not_caught_up(hourly):
    change_schedule(hourly.deployment, "p", hourly.id, ScheduleChange(paused=True), START)
    assert hourly.runs_by(5) == []
    change_schedule(
        hourly.deployment, "p", hourly.id, ScheduleChange(paused=False), START + 5 * HOUR
    )
    assert hourly.runs_by(5) == []
    assert len(hourly.runs_by(6)) == 1


def test_the_manuals_schedule_reads_afresh_and_keeps_its_positive_label(service):
    table, path = churn_table(), service.files / "scheduled.csv"
    table.to_csv(path, index=False)
    [example] = blocks("docs/reference/scheduling.md", "json")
    body = json.loads(example) | {"paused": True}
    body["job"] |= {"dataset": {"uri": str(path), "target": "churned"}, "labels": {"of": "churn"}}
    address = service.http.post("/v1/schedules", json=body).headers["Location"]
    first = service.wait(service.http.post(f"{address}/run").json()["id"])
    assert (first["gate"]["passed"], first["request"]["dataset"]["positive_label"]) == (True, "yes")

    swapped = table["churned"].map({"yes": "no", "no": "yes"})
    table.assign(churned=swapped).to_csv(path, index=False)
    service.http.patch(address, json={"cron": "* * * * * *", "paused": False})
    wait_for(lambda: len(service.items(f"{address}/runs")) > 1)
    assert service.http.post(f"{address}/pause").json()["next_run_at"] is None
    second = service.wait(service.items(f"{address}/runs")[0]["job_id"])
    assert second["dataset"]["sha256"] != first["dataset"]["sha256"]
    assert second["request"]["dataset"]["positive_label"] == "yes"

    assert service.http.delete(address).status_code == 204
    assert service.http.get(address).status_code == 404
    assert service.job(first["id"]) == first


def test_a_run_that_cannot_be_submitted_shows_why(service):
    job = service.request(churn_table(), "churned")
    body = {"cron": "* * * * * *", "job": job, "paused": True}
    address = service.http.post("/v1/schedules", json=body).headers["Location"]
    service.http.delete(f"/v1/datasets/{job['dataset']['id']}")
    service.http.post(f"{address}/resume")
    run = wait_for(lambda: service.http.get(address).json()["last_run"])
    service.http.delete(address)
    assert (run["job_id"], run["error"]["code"]) == (None, "dataset_not_found")


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"cron": "every day"}, "/cron"),
        ({"cron": "0 0 30 2 *"}, "/cron"),
        ({"timezone": "Europe/Berlim"}, "/timezone"),
        ({}, "/job/dataset/target"),
    ],
)
def test_a_bad_schedule_is_refused(service, fields, pointer):
    body = {"cron": "@daily", "job": service.request(churn_table(), "absent")} | fields
    response = service.http.post("/v1/schedules", json=body)
    assert (response.status_code, response.json()["errors"][0]["pointer"]) == (422, pointer)
