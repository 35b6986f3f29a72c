"""Seeded fuzzing: the service never answers 5xx, or in a way that its document does not allow."""

import subprocess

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
