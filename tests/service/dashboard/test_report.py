"""The report to send: one file that stands alone."""

import base64
import re
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest

from harness.browsing import PHONE, number_in, pictures_drawn, rows_of, texts_in
from harness.jobs import QUICK, noisy_table


def report_of(service, job, **query):
    return service.http.get(f"/v1/jobs/{job['id']}/report", params=query)


@pytest.fixture
def opened(browser, embedded, tmp_path):
    """Opens a job's report from a file. Fails its test on any request or breach of the policy."""
    file, faults = tmp_path / "report.html", []

    def note(request):
        if request.url != file.as_uri() and not request.url.startswith("data:"):
            faults.append(request.url)

    def open_(job, **query):
        file.write_bytes(report_of(embedded, job, **query).raise_for_status().content)
        page = context.new_page()
        page.goto(file.as_uri())
        assert page.locator("a, script, form, iframe").count() == 0
        return page

    with browser.new_context(viewport=PHONE) as context:
        context.on("request", note)
        context.on("console", lambda message: faults.append(message.text))
        yield open_
    assert not faults


def test_it_has_the_job_and_asks_nothing_of_any_server(opened, credit):
    page = opened(credit)
    shown = {row[1]: number_in(row[2].split()[0]) for row in rows_of(page, "Leaderboard")[:3]}
    values = {each["model"]: each["scores"]["roc_auc"]["value"] for each in credit["results"]}
    assert shown == pytest.approx(values, abs=5e-5)
    for part in ("findings", "gate", "comparisons", "final-test", "confusion", "request"):
        assert page.locator(f"#{part}").is_visible()
    assert set(pictures_drawn(page)) == {True}
    assert page.locator(".card").first.evaluate("c => getComputedStyle(c).borderRadius") == "10px"
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_users_text_stays_text(opened, embedded):
    text = '</style></title><b id="x">$\\frac{a$ & 東京'
    classes = np.where(np.arange(60) % 3, "plain", "<i>$_$")
    table = pd.DataFrame({f"{text}1": np.tile(["<i>", "<b>"], 30), f"{text}2": classes})
    job = embedded.evaluate(
        table,
        f"{text}2",
        models=[{"estimator": "LogisticRegression", "name": text}],
        metrics=[{"metric": "fbeta", "beta": 2, "name": "<b>"}],
        labels={text: text},
    )
    page = opened(job, by=f"{text}1")
    assert text in page.title()
    assert text in page.locator("#leaderboard").text_content()
    assert page.locator("b, i").count() == 0
    assert all(pictures_drawn(page))


def test_a_large_job_gives_a_bounded_report_that_says_so(embedded):
    models = [{"estimator": "Ridge", "grid": {"alpha": list(range(1, 61))}}]
    html = report_of(embedded, embedded.evaluate(noisy_table(), models=models)).text
    assert "The best 20 of 60 models." in html
    assert html.count('<td class="rank">') == 3 * 20
    pictures = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', html)
    assert sum("Ridge" in each for each in texts_in(base64.b64decode(pictures[0]))) == 8
    assert len(html) < 500_000


def test_it_leaves_out_where_the_data_is(embedded):
    (folder := embedded.files / uuid4().hex).mkdir()
    noisy_table().to_csv(folder / "sales.csv", index=False)
    dataset = {"uri": str(folder / "sales.csv"), "target": "y"}
    html = report_of(embedded, embedded.run({"dataset": dataset, "models": [QUICK]})).text
    assert "y in sales.csv" in html
    assert folder.name not in html


def test_a_job_has_a_report_once_it_has_ended_in_any_way(embedded):
    request = embedded.request(noisy_table(), models=[{"name": "mine", "external": True}])
    job = {"id": embedded.submit(request)}
    assert report_of(embedded, job).json()["code"] == "job_not_ready"
    embedded.http.post(f"/v1/jobs/{job['id']}/cancel")
    assert "was cancelled" in report_of(embedded, job).text

    (path := embedded.files / f"{uuid4().hex}.csv").write_text("a,b\n1,2\n3,4\n")
    job = embedded.run({"dataset": {"uri": str(path), "target": "absent"}}, "failed")
    assert job["error"]["code"] in report_of(embedded, job).text


def test_the_dashboard_gives_the_same_report(embedded, credit):
    def without_pictures(response):
        return re.sub('"data:[^"]*"', "", response.text)

    path = f"/jobs/{credit['id']}/report.html"
    assert f'href="{path}"' in embedded.http.get(f"/jobs/{credit['id']}").text
    assert without_pictures(embedded.http.get(path)) == without_pictures(
        report_of(embedded, credit)
    )
    assert report_of(embedded, credit, by="absent").json()["code"] == "unknown_column"
