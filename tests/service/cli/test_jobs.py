import json
from uuid import uuid4

from harness.jobs import ENDLESS

RUN = "run", "table.csv", "-t", "y"


def test_list_show_and_follow(tenfold, folder):
    label = "--label", f"case={uuid4().hex}"
    job_id = tenfold(*RUN, "-m", "Ridge", "--min", "r2=1", *label, "--detach").stdout.strip()
    followed = tenfold("jobs", "follow", job_id, "--predictions", "held.csv", status=3)
    assert tenfold("jobs", "show", job_id).stdout == followed.stdout
    assert (folder / "held.csv").read_text().count("\n") == 201

    job = tenfold("jobs", "show", job_id, "--json").json
    assert tenfold("jobs", "list", *label, "--json").json == [job]
    _, row = tenfold("jobs", "list", *label, "--status", "succeeded").stdout.splitlines()
    assert row.startswith(job_id)
    assert f"rmse {job['results'][0]['scores']['rmse']['value']:.2f}, gate not passed" in row
    assert not tenfold("jobs", "list", *label, "--status", "failed").stdout
    assert "already succeeded" in tenfold("jobs", "cancel", job_id, status=2).stderr


def test_cancel(tenfold, folder):
    (folder / "job.json").write_text(json.dumps({"models": [ENDLESS]}))
    job_id = tenfold(*RUN, "--job", "job.json", "--detach", "--json").json["id"]
    unfinished = tenfold("jobs", "show", job_id).stdout
    assert tenfold("jobs", "cancel", job_id, "--json").json["status"] == "cancelled"
    assert "queued" in unfinished or "running" in unfinished
    assert "cancelled" in tenfold("jobs", "follow", job_id, status=1).stderr


def test_an_unknown_job_is_2(tenfold):
    assert "no job 'nope'" in tenfold("jobs", "show", "nope", status=2).stderr
