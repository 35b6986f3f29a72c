"""Which scores make a line, and where the marks of failures go."""

import re
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from harness.jobs import QUICK, noisy_table
from tenfold.jobs.run_facts import RunFacts
from tenfold.spec.gate import GateCheck
from tenfold.spec.history import ScoreItem
from tenfold_service.dashboard.lines import changing_labels
from tenfold_service.dashboard.plots.history import HistoryPlot


def score(run, labels, model="m", hours=24, **fields):
    """Run 0 is the latest."""
    ended = datetime(2026, 1, 1, tzinfo=UTC) - timedelta(hours=hours * run)
    given = {"job_id": str(run), "finished_at": ended, "labels": labels, "model": model}
    given |= {"status": "succeeded", "findings": [], "metric": "r2", "value": 0.5}
    return ScoreItem(**dict.fromkeys(ScoreItem.model_fields) | given | fields)


@pytest.mark.parametrize(
    ("runs", "changing"),
    [
        ([{"commit": n} for n in range(2)], {"commit"}),
        ([{"commit": n, "build": -n} for n in range(30)], {"commit", "build"}),
        ([{"commit": n} for n in (1, 2, 3, 1, 4, 4)], {"commit"}),
        ([{"commit": n // 7} for n in range(100)], {"commit"}),
        ([{"commit": n, "region": r} for n in range(5) for r in "abc"], {"commit"}),
        ([{"commit": n, "region": r} for r in "ab" for n in range(12)], {"commit"}),
        ([{"region": r} for _ in range(3) for r in range(20)], set()),
        ([{"region": r} for r in "ab" for _ in range(4)], set()),
        ([{}], set()),
    ],
)
def test_only_labels_that_change_from_run_to_run_are_ignored(runs, changing):
    assert changing_labels([{"project": "churn", **run} for run in runs]) == changing


def test_a_line_is_named_by_what_sets_it_apart_and_never_joins_two_targets():
    scores = [score(n, {"team": "x", "region": "ab"[n % 2], "commit": str(n)}) for n in range(24)]
    facts = {str(n): RunFacts("y" if n < 20 else "z") for n in range(24)}
    assert [(line.name, len(line.scores)) for line in HistoryPlot(scores, facts).lines] == [
        ("m for y region:a", 10),
        ("m for y region:b", 10),
        ("m for z region:a", 2),
        ("m for z region:b", 2),
    ]


@pytest.mark.parametrize("hours", [0, 0.001, 0.05, 1, 5, 200, 20_000])
def test_the_axes_place_scores_at_any_pace(hours):
    plot = HistoryPlot([score(n, {}, hours=hours, value=n / 5) for n in range(3)], {})
    texts = [text for _, text in plot.time_ticks()]
    assert texts
    assert len(set(texts)) == len(texts)
    heights = {float(text): y for y, text in plot.value_ticks()}
    latest, _, earliest = plot.points(plot.lines[0].scores)
    assert (latest.y, earliest.y) == (heights[0], heights[0.4])
    assert 100 > latest.x >= earliest.x > 0


def test_a_gate_that_fails_on_the_data_marks_the_run_and_no_model():
    check = GateCheck(metric=None, model=None, value=None, passed=False, reason="Too few rows.")
    plot = HistoryPlot([score(0, {}, gate_passed=False)], {"0": RunFacts("y", [check])})
    assert [point.gate_failure for point in plot.points(plot.lines[0].scores)] == [""]
    assert [mark.what for mark in plot.marks()] == ["gate"]


def test_runs_of_many_commits_make_one_line_with_failures_where_they_belong(service):
    name, models = uuid4().hex, [{"estimator": "Ridge"}, QUICK]
    request = service.request(noisy_table(), models=models, metrics=["r2"], cv={"n_splits": 2})
    ids = []
    for commit, least in enumerate((-9, 0.99, -9)):
        gate = [{"metric": "r2", "model": "DecisionTreeRegressor", "min": least}]
        labels = {"project": name, "commit": str(commit)}
        ids.append(service.run(request | {"gate": gate, "labels": labels})["id"])
    (path := service.files / f"{name}.csv").write_text("a,b\n1,2\n3,4\n")
    broken = {"dataset": {"uri": str(path), "target": "y"}, "labels": {"project": name}}
    failed = service.run(broken, "failed")["id"]

    html = service.http.get(f"/history?label=project:{name}").text
    assert [len(each.split()) for each in re.findall('<polyline points="(.*?)"', html)] == [3, 3]
    links = re.findall(r'<a href="/jobs/(\w+)[^>]*><title>.*?UTC: (\w+)(.*?)</a>', html, re.DOTALL)
    assert sorted(job for job, _, _ in links) == sorted([*ids, *ids, failed])
    marked = [(job, word) for job, word, rest in links if 'class="sign' in rest]
    assert marked == [(ids[1], "DecisionTreeRegressor"), (failed, "Job")]
    assert html.count('class="badge bad">Gate failed') == 1

    listed = service.http.get(f"/?gate=failed&label= Project = {name.upper()} ").text
    assert re.findall(r'id="job-(\w+)', listed) == [ids[1]]
    assert "below the minimum 0.99" in listed
