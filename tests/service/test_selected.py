"""A winner whose luck cannot be estimated has no selected score, and people are told why."""

from types import SimpleNamespace

import pytest

from harness.jobs import noisy_table
from tenfold.spec.job import Job
from tenfold_service.cli.printing.report import print_report
from tenfold_service.dashboard.leaderboard import Leaderboard
from tenfold_service.dashboard.rendering import page

REASON = "The luck of the pick is unknown."


@pytest.fixture(scope="module")
def document(embedded):
    models = [{"estimator": "Ridge"}, {"estimator": "DummyRegressor"}]
    job = embedded.evaluate(noisy_table(), "y", models=models, metrics=["r2"])
    job["selected"]["scores"]["r2"] |= {"value": None, "interval": None, "reason": REASON}
    assert job["results"][0]["scores"]["r2"]["value"] is not None
    return job


def test_the_command_prints_the_reason(document, capsys):
    print_report(document)
    assert f"having been picked\n  r2  none {REASON}" in capsys.readouterr().out


def test_the_command_opens_with_the_summary_and_lists_what_a_race_stopped(document, capsys):
    stopped = {"model": "Lasso", "rank": None, "scores": {}, "stopped_after": 2}
    print_report(document | {"results": [*document["results"], document["results"][0] | stopped]})
    opening, _, rest = capsys.readouterr().out.partition("\nr2 ")
    assert "Ridge wins the race, with r2" in opening
    assert "after 2 folds  Lasso" in rest


def test_the_dashboard_shows_the_reason_and_what_a_race_stopped(document):
    stopped = {"model": "Lasso", "rank": None, "scores": {}, "stopped_after": 2}
    job = Job(**document | {"results": [document["results"][0] | stopped, *document["results"]]})
    board = Leaderboard.of(job, None, 1)
    viewer = SimpleNamespace(can_change=False, signed_in=False, identity="")
    html = page("job/results.html", viewer=viewer, job=job, board=board, finished=[]).body.decode()
    assert REASON in html.partition('id="selected"')[2].partition("</section>")[0]
    assert "Stopped by the race after 2 folds" in html
