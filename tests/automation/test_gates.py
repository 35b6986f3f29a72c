from uuid import uuid4

import pytest

from harness.jobs import ENDLESS, QUICK, churn_table, noisy_table

BAYES = [{"estimator": "GaussianNB"}]


@pytest.fixture
def judged(service):
    """Runs jobs of one series, and gives each one's check."""
    labels = {"series": uuid4().hex}

    def run(rule, metric="roc_auc", **table):
        gate = [{"metric": metric, **rule}]
        fields = {"models": BAYES, "metrics": [metric], "labels": labels, "gate": gate}
        job = service.evaluate(churn_table(**table), "churned", **fields)
        [check] = job["gate"]["checks"]
        assert check["passed"] == job["gate"]["passed"]
        return check | {"job": job["id"]}

    return run


def test_bounds_are_inclusive(judged):
    value = judged({"min": 0.5})["value"]
    rules = [{"min": value, "max": value}, {"min": value + 1e-6}, {"max": value - 1e-6}]
    assert [judged(rule)["passed"] for rule in rules] == [True, False, False]


@pytest.mark.parametrize("reference", ["previous", "best"])
def test_an_unchanged_model_on_fresh_data_does_not_flap(judged, reference):
    checks = [judged({"not_worse_than": reference}, seed=seed) for seed in range(8)]
    assert "first of its series" in checks[0]["reason"]
    assert all(check["passed"] for check in checks)
    assert any(check["value"] < check["reference"]["value"] for check in checks[1:])


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss", "neg_log_loss"])
def test_a_fall_fails_in_each_metrics_own_direction(judged, metric):
    rule = {"not_worse_than": "previous"}
    judged(rule, metric, noise=1)
    better = judged(rule, metric, noise=0.2)
    worse, again = (judged(rule, metric, noise=3) for _ in range(2))
    assert [check["passed"] for check in (better, worse, again)] == [True, False, False]
    assert again["reference"]["job_id"] == better["job"]
    assert judged(rule | {"tolerance": 1}, metric, noise=3)["passed"]
    assert not judged({"not_worse_than": better["job"]}, metric, noise=3)["passed"]


def test_best_catches_a_decay_that_previous_lets_through(judged):
    for noise in (tenths / 10 for tenths in range(5, 16)):
        assert judged({"not_worse_than": "previous"}, noise=noise)["passed"]
    assert not judged({"not_worse_than": "best"}, noise=1.5)["passed"]


def test_a_null_score_or_a_job_that_did_not_succeed_fails(service):
    never_says_yes = {"models": [{"estimator": "DummyClassifier"}], "metrics": ["precision"]}
    gate = [{"metric": "precision", "max": 1}]
    job = service.evaluate(churn_table(), "churned", gate=gate, **never_says_yes)
    assert (job["gate"]["passed"], job["gate"]["checks"][0]["value"]) == (False, None)

    gate = [{"metric": "r2", "max": 1}]
    job_id = service.submit(service.request(noisy_table(), models=[ENDLESS], gate=gate))
    assert service.http.post(f"/v1/jobs/{job_id}/cancel").json()["gate"]["passed"] is False


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ({"metric": "mape", "max": 1}, "gate_metric_not_scored"),
        ({"metric": "r2", "min": 0, "model": "Other"}, "unknown_model"),
        ({"metric": "r2", "not_worse_than": "best"}, "gate_needs_labels"),
        ({"metric": "r2", "not_worse_than": "no-such-job"}, "unknown_reference"),
        ({"metric": "r2", "not_worse_than": {"model": "Other"}}, "unknown_model"),
        ({"metric": "r2", "model": "A", "not_worse_than": {"model": "A"}}, "invalid_request"),
        ({"metric": "r2"}, "invalid_request"),
        ({"min": 0, "min_rows": 5}, "invalid_request"),
        ({"allow": ["everything"]}, "invalid_request"),
        ({}, "invalid_request"),
    ],
)
def test_a_rule_that_cannot_be_judged_is_refused(service, rule, code):
    request = service.request(noisy_table(), models=[QUICK], gate=[rule])
    assert service.refusal(request)["code"] == code


def test_a_rule_that_the_default_metrics_miss_fails_the_job(service):
    noisy_table().to_csv(path := service.files / "gated.csv", index=False)
    request = {"dataset": {"uri": str(path), "target": "y"}, "gate": [{"metric": "mse", "max": 1}]}
    assert service.run(request, "failed")["error"]["code"] == "gate_metric_not_scored"
