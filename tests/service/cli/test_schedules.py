JOB = """
dataset: {uri: "example://iris", target: species}
models: [GaussianNB]
cv: 3
gate: [{metric: accuracy, min: 0.99}]
"""


def test_a_schedule_from_its_making_to_its_end(tenfold, folder):
    (folder / "job.yaml").write_text(JOB)
    options = "--job", "job.yaml", "--name", "[red]irises", "--timezone", "Asia/Tokyo", "--json"
    made = tenfold("schedules", "create", "@yearly", *options).json
    assert (made["job"]["cv"]["n_splits"], made["timezone"]) == (3, "Asia/Tokyo")
    schedule = made["id"]
    assert "paused" in tenfold("schedules", "pause", schedule).stdout
    job = tenfold("schedules", "run", schedule, "--json", status=3).json
    shown = tenfold("schedules", "show", schedule).stdout.splitlines()
    assert "[red]irises" in shown[1]
    assert shown[-1].startswith(job["id"])
    assert shown[-1].endswith("succeeded, gate not passed")
    tenfold("schedules", "change", schedule, "--cron", "0 0 1 7 *")
    resumed = tenfold("schedules", "resume", schedule, "--json").json
    assert "-06-30T15:00" in resumed["next_run_at"]
    assert resumed in tenfold("schedules", "list", "--json").json
    tenfold("schedules", "delete", schedule)
    assert schedule not in tenfold("schedules", "list").stdout
    assert "no schedule" in tenfold("schedules", "show", schedule, status=2).stderr


def test_a_bad_timetable_is_2(tenfold, folder):
    (folder / "job.yaml").write_text(JOB)
    assert "cron" in tenfold("schedules", "create", "soon", "--job", "job.yaml", status=2).stderr
    assert "Give --cron" in tenfold("schedules", "change", "any", status=2).stderr


def test_options_change_a_job_file_that_is_in_shorthand(tenfold, folder):
    (folder / "job.yaml").write_text(JOB)
    options = "--seed", "4", "--param", "var_smoothing=0.01", "--json"
    request = tenfold("run", "--job", "job.yaml", *options, status=3).json["request"]
    assert (request["cv"]["n_splits"], request["cv"]["seed"]) == (3, 4)
    assert request["models"][0]["params"] == {"var_smoothing": 0.01}
