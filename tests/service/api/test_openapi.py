"""The service against its own OpenAPI document."""

import os
import subprocess

import pytest

from harness.jobs import QUICK, noisy_table
from harness.service import TENFOLD

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def test_schemathesis_finds_nothing(start_service, servers, tmp_path):
    """Seeded fuzzing: it never answers 5xx, or in a way that the document does not allow."""
    service = start_service(**servers, slots=1)
    job = service.evaluate(noisy_table(), models=[QUICK], labels={"a": "b"})
    # With a real job in the path, the routes get past their 404.
    (tmp_path / "schemathesis.toml").write_text(
        '[[operations]]\ninclude-path-regex = "job_id"\nexclude-method = "DELETE"\n'
        f'parameters = {{ job_id = "{job["id"]}" }}\n'
    )
    command = [TENFOLD.with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
    options = ["--checks", ",".join(CHECKS), "--seed", "1", "--max-examples", "12"]
    options += ["--phases", "examples,fuzzing", "--suppress-health-check", "all"]
    ended = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout[-6000:]
    assert "Tested:" in ended.stdout


GENERATED_JOB = """
import io, sys
from generated import Client
from generated.api.datasets import upload_dataset
from generated.api.jobs import get_job, submit_job
from generated.api.results import list_folds
from generated.models import DatasetRef, JobRequest
from generated.types import File

client = Client(sys.argv[1], raise_on_unexpected_status=True, httpx_args={"trust_env": False})
rows = b"x,y\\n" + b"".join(b"%d.5,%d\\n" % (x % 17, 3 * (x % 17)) for x in range(60))
upload = upload_dataset.sync(client=client, body=File(io.BytesIO(rows)))
dataset = DatasetRef(id=upload.id, target="y")
request = JobRequest(dataset=dataset, models=["LinearRegression"], cv=4, metrics=["r2"])
job = get_job.sync(submit_job.sync(client=client, body=request).id, client=client, wait=60)
folds = list_folds.sync(job.id, client=client).items
print(job.status, round(job.results[0].scores["r2"].value, 6), len(folds))
"""


@pytest.mark.slow
def test_a_generated_client_runs_a_job(embedded, tmp_path):
    programs = TENFOLD.parents[1] / "generator/bin"
    if not programs.is_dir():
        assert not os.environ.get("CI")
        pytest.skip("`make test` installs openapi-python-client")
    (tmp_path / "openapi.json").write_bytes(embedded.http.get("/openapi.json").content)
    (tmp_path / "unformatted.yaml").write_text("post_hooks: []")
    options = "--path openapi.json --config unformatted.yaml --meta none --output-path generated"
    for command in (
        [programs / "openapi-python-client", "generate", "--fail-on-warning", *options.split()],
        [programs / "python", "-c", GENERATED_JOB, embedded.url],
    ):
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stdout[-3000:] + ended.stderr[-3000:]
    assert ended.stdout == "succeeded 1.0 4\n"


def test_the_examples_run(embedded):
    schemas = embedded.http.get("/openapi.json").json()["components"]["schemas"]
    [job], [schedule], [change] = (
        schemas[name]["examples"]
        for name in ("JobRequest-Input", "ScheduleRequest", "ScheduleChange")
    )
    embedded.run(job)
    path = embedded.http.post("/v1/schedules", json=schedule).headers["Location"]
    assert embedded.http.post(f"{path}/run?wait=60").json()["status"] == "succeeded"
    assert embedded.http.patch(path, json=change).status_code == 200
    assert embedded.http.delete(path).status_code == 204
