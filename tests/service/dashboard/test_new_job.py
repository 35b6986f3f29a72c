"""The way into a job, in a browser. `chaos/test_form.py` has the longer trials."""

import io

import pandas as pd
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from harness.browsing import PHONE, tab_to
from harness.forms import enter, field, press_run, settled
from harness.jobs import churn_table
from harness.tables import rdataset


def test_a_file_goes_from_upload_to_predictions_by_keyboard(page, tmp_path):
    rdataset("datasets", "iris").to_csv(path := tmp_path / "iris.csv", index=False)
    page.goto("/new")
    tab_to(page, "#file")
    page.locator(":focus").set_input_files(path)
    tab_to(page, "#upload button")
    page.keyboard.press("Enter")
    tab_to(page, '[name="/dataset/target"]')
    page.keyboard.type("Species")
    settled(page)
    assert page.locator("#choices :is(input, select, textarea):visible").count() == 2
    tab_to(page, "#run")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Leaderboard")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text("Species in iris.csv")
    tab_to(page, "text=predictions.csv")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert len(pd.read_csv(io.BytesIO(download.value.path().read_bytes()))) == 2 * 150


def test_read_options_belong_to_one_file(page, site, tmp_path):
    for name in ("first.csv", "second.csv"):
        churn_table(rows=40).to_csv(tmp_path / name, index=False)

    def choose(name, **options):
        page.locator("#file").set_input_files(tmp_path / name)
        enter_options = page.locator("#options:not([open]) summary")
        if options and enter_options.count():
            enter_options.click()
        for option, text in options.items():
            field(page, option).fill(text)

    def rows_uploaded():
        page.get_by_role("button", name="Upload").click()
        page.wait_for_url("**/new/*")
        return site.http.get(f"/v1/datasets/{page.url.rpartition('/')[2]}").json()["rows"]

    page.goto("/new")
    choose("first.csv", skip_lines="2\n3")
    assert rows_uploaded() == 38
    page.go_back()
    choose("second.csv")
    assert rows_uploaded() == 40
    page.go_back()
    choose("first.csv", skip_lines="2")
    choose("second.csv")
    expect(page.locator("#cleared")).to_be_visible()
    assert rows_uploaded() == 40


def test_after_back_no_choice_is_in_force_unseen(page, site):
    leak = "Churn\ndate"
    table = churn_table(rows=60).assign(grams=range(0, 600, 10), **{leak: 1})
    page.set_viewport_size(PHONE)
    page.goto(f"/new/{site.upload(table)}")
    enter(page, {"/dataset/target": "churned", "/models/0/estimator": "GaussianNB"})
    tick = page.get_by_label("Leave out Churn date")
    tick.check()
    assert tick.bounding_box()["y"] < page.locator("#run").bounding_box()["y"]
    assert press_run(page, site)["request"]["dataset"]["exclude"] == [leak]

    page.go_back()
    settled(page)
    model = field(page, "/models/0/estimator")
    expect(model).to_be_visible()
    enter(page, {"/dataset/target": "grams"})
    page.locator("#run").click()
    expect(model).to_be_focused()
    expect(page.get_by_role("alert")).to_contain_text("GaussianNB is for classes")

    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    audit = Axe().run(page)
    assert audit.violations_count == 0, audit.generate_report()

    enter(page, {"/models/0/estimator": "Ridge"})
    request = press_run(page, site)["request"]
    assert (request["task"], request["dataset"]["exclude"]) == ("regression", [leak])
