"""A plugin's metric that only a pool's workers have."""

import pytest

from chaos.test_pools import start_worker
from harness.jobs import QUICK, noisy_table

PLUGIN = """
from sklearn.metrics import mean_absolute_error
from tenfold.evaluation.metrics.custom import custom_metric

OURS = custom_metric(
    mean_absolute_error, task="regression", greater_is_better=False, description="Ours"
)
"""


def test_the_api_needs_nothing_to_take_the_job_and_serve_its_results(
    start_service, servers, tmp_path
):
    (info := tmp_path / "ours-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: ours\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[tenfold.metrics]\nours = ours:OURS\n")
    (tmp_path / "ours.py").write_text(PLUGIN)
    service = start_service(**servers, slots=0)
    start_worker(service, {"PYTHONPATH": str(tmp_path)}, pool="team")
    request = service.request(noisy_table(), models=[QUICK], metrics=["ours", "mae"])
    assert service.refusal(request)["code"] == "unknown_metric"
    job = service.run(request | {"pool": "team"})
    scores = job["results"][0]["scores"]
    assert scores["ours"]["value"] == pytest.approx(scores["mae"]["value"])
    parts = ("folds", "report", "diagnostics", "diagnostics?by=y")
    answers = {part: service.http.get(f"/v1/jobs/{job['id']}/{part}") for part in parts}
    assert {part: each.status_code for part, each in answers.items()} == dict.fromkeys(parts, 200)
    assert "Segments have no ours" in answers["diagnostics?by=y"].json()["notes"][0]
    assert service.http.get(f"/jobs/{job['id']}/diagnostics?by=y").status_code == 200
