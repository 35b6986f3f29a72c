"""The analyses and segments on a job's pages, against what the API says of them."""

from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe

from harness.browsing import PHONE, number_in, pictures_drawn, rows_of

TEXT = "<b>$\\frac{a$"


@pytest.fixture(scope="module")
def studied(embedded):
    random = np.random.default_rng(0)
    signal, shop = random.normal(size=240), np.tile(["<i>", "plain"], 120)
    y = signal + 2 * (shop == "plain") + random.normal(size=240) > 1.5
    analyses = {name: {} for name in ("importance", "learning_curve", "final_model")}
    return embedded.evaluate(
        pd.DataFrame({TEXT: signal, "shop": shop, "y": y}),
        models=[{"estimator": "GaussianNB", "name": TEXT, "threshold": 0.3}],
        cv={"n_splits": 3},
        metrics=[{"metric": "fbeta", "beta": 2, "name": TEXT}],
        analyses=analyses | {"permutation_test": {"permutations": 9}},
    )


def test_each_analysis_has_its_plot_and_its_numbers(page, studied):
    page.set_viewport_size(PHONE)
    page.goto(f"/jobs/{studied['id']}")
    page.get_by_role("link", name="Analyses").click()
    page.wait_for_url("**/analyses")
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    analyses = studied["analyses"]
    assert pictures_drawn(page) == [True] * 3
    shown = {row[0]: number_in(row[1]) for row in rows_of(page, "Importance")}
    expected = {each["column"]: each["importance"] for each in analyses["importance"]["columns"]}
    assert shown == pytest.approx(expected, abs=5e-5)
    expected = [point["scores"][TEXT]["value"] for point in analyses["learning_curve"]["points"]]
    shown = [number_in(row[1]) for row in rows_of(page, "Learning curve")]
    assert shown == pytest.approx(expected, abs=5e-5)
    assert "p 0.100" in page.locator("#permutation_test").inner_text()
    assert "0.3000" in page.locator("#final_model").inner_text()
    assert page.locator("b, i").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    audit = Axe().run(page)
    assert audit.violations_count == 0, audit.generate_report()


def test_segments_show_their_gaps(page, site, studied):
    page.goto(f"/jobs/{studied['id']}/diagnostics?by=shop")
    page.get_by_text("Intervals and gaps of selection_rate").click()
    found = site.http.get(f"/v1/jobs/{studied['id']}/diagnostics?by=shop").json()["by"]
    rows = rows_of(page, "Segments' selection_rate")
    for row, segment in zip(rows, found["segments"], strict=True):
        rate = segment["rates"]["selection_rate"]
        assert row[0] == segment["value"]
        assert number_in(row[1].split()[0]) == pytest.approx(rate["value"], abs=5e-5)
        assert number_in(row[2].split()[0]) == pytest.approx(rate["gap"]["difference"], abs=5e-5)
        assert "Differs" in row[2]


def test_the_model_can_be_downloaded_and_the_job_is_listed(embedded, studied):
    path = f"/jobs/{studied['id']}/model"
    assert f'href="{path}"' in embedded.http.get(f"/jobs/{studied['id']}").text
    digest = sha256(embedded.http.get(path).content).hexdigest()
    assert digest == studied["analyses"]["final_model"]["sha256"]
    assert digest in embedded.http.get(f"/v1/jobs/{studied['id']}/report").text
    assert studied["id"] in embedded.http.get("/").text
