"""The form for a new job in real browsers, with Back, two tabs and the keyboard."""

# ruff: noqa: F811
import subprocess
import sys
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from harness.browsing import PHONE, rows_of, tab_to
from harness.firefox import FIREFOX, firefox
from harness.forms import enter, field, press_run, settled
from harness.jobs import churn_table, noisy_table
from harness.service import environment
from tests.service.dashboard.conftest import browser, page  # noqa: F401

TREE = {"/dataset/target": "y", "/models/0/estimator": "DecisionTreeRegressor"}


@pytest.fixture
def site(embedded):
    return embedded


def form_on(page, site, table):
    page.goto(f"/new/{site.upload(table)}")


class TestOnBothSetUps:
    @pytest.fixture
    def site(self, service):
        return service

    @pytest.mark.parametrize(
        ("options", "splits"),
        [
            ({"method": "holdout", "test_size": 0.3}, 1),
            ({"method": "kfold", "n_splits": 4}, 4),
            ({"method": "stratified_kfold", "n_splits": 3, "repeats": 2}, 6),
            ({"method": "leave_one_out"}, 12),
            ({"method": "leave_p_out", "p": 2}, 66),
        ],
    )
    def test_each_textbook_method_runs_as_drawn(self, page, site, options, splits):
        form_on(page, site, noisy_table().head(12))
        enter(page, TREE | {f"/cv/{key}": str(value) for key, value in options.items()})
        expect(page.locator("#split-picture")).to_contain_text(f"{splits} split")
        job = press_run(page, site)
        assert options.items() <= job["request"]["cv"].items()
        assert job["progress"]["total"] == splits

    def test_a_leak_is_remedied_and_its_dataset_deleted(self, page, site):
        table = noisy_table()
        form_on(page, site, table.assign(**{"paid\r\nlater": 2 * table.y}))
        enter(page, TREE)
        press_run(page, site)
        page.get_by_role("link", name="Run again without").click()
        expect(page.get_by_label("Leave out paid")).to_be_checked()
        job = press_run(page, site)
        assert "target_leak" not in {each["code"] for each in job["findings"]}

        page.set_viewport_size(PHONE)
        page.goto("/datasets")
        row = page.locator(f'[id="{job["dataset"]["id"]}"]')
        row.get_by_role("button", name="Delete table").click()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        audit = Axe().run(page)
        assert audit.violations_count == 0, audit.generate_report()
        row.get_by_role("button", name="Delete it").click()
        expect(row).to_have_count(0)
        assert site.http.get(f"/v1/datasets/{job['dataset']['id']}").status_code == 404


def test_two_tabs_keep_their_own_entries(page, site):
    form_on(page, site, noisy_table())
    (other := page.context.new_page()).goto(address := page.url)
    enter(page, TREE | {"/cv/n_splits": "3"})
    enter(other, TREE | {"/cv/method": "holdout"})
    page.reload()
    settled(page)
    first = press_run(page, site)
    assert first["request"]["cv"]["n_splits"] == 3
    assert press_run(other, site)["request"]["cv"]["method"] == "holdout"
    page.go_back()
    settled(page)
    assert press_run(page, site)["id"] != first["id"]

    other.go_back()
    settled(other)
    site.http.delete(f"/v1/datasets/{address.rpartition('/')[2]}")
    other.locator("#run").click()
    expect(other.get_by_role("alert")).to_contain_text("There is no dataset")
    expect(field(other, "/cv/method")).to_have_value("holdout")


def test_models_are_added_and_removed_by_keyboard(page, site):
    form_on(page, site, noisy_table())

    def type_in(selector, text):
        tab_to(page, selector)
        page.keyboard.type(text)
        settled(page)
        expect(page.locator(selector)).to_be_focused()

    type_in('[name="/dataset/target"]', "y")
    type_in("#models > summary", " ")
    type_in('[name="/models/0/estimator"]', "LinearRegression")
    type_in('[name="/models/1/estimator"]', "Ridge")
    type_in('[name="/models/1/grid/0/0/key"]', "alpha")
    for text in ("1, ", "1", "0"):  # With a redraw after each.
        type_in('[name="/models/1/grid/0/0/value"]', text)
    page.locator('[id="/models/0:remove"]').press("Enter")
    settled(page)
    expect(field(page, "/models/2/estimator")).to_be_focused()
    field(page, "/models/1/grid/0/0/value").press("Enter")
    page.wait_for_url("**/jobs/*")
    [model] = site.wait(page.url.rpartition("/")[2])["request"]["models"]
    assert (model["estimator"], model["grid"]) == ("Ridge", {"alpha": [1, 10]})


def test_a_late_column_of_a_wide_table_is_found_and_stays_left_out(page, site):
    values = np.random.default_rng(0).normal(size=(20, 700))
    form_on(page, site, pd.DataFrame(values).add_prefix("x"))
    enter(page, {"/dataset/target": "x699", "/models/0/estimator": "Ridge", "find": "x650"})
    page.get_by_label("Leave out x650").check()
    field(page, "find").fill("x1")
    field(page, "find").press("Enter")
    settled(page)
    expect(page.get_by_label("Leave out x650")).to_be_checked()
    assert press_run(page, site)["request"]["dataset"]["exclude"] == ["x650"]


def test_it_works_without_scripts(browser, site):
    with browser.new_context(base_url=site.url, java_script_enabled=False) as context:
        form_on(page := context.new_page(), site, noisy_table().head(8))
        field(page, "/dataset/target").select_option("y")
        page.locator("#split > summary").click()
        field(page, "/cv/method").select_option("leave_p_out")
        page.get_by_role("button", name="Show the options").click()
        field(page, "/cv/p").fill("2")
        page.get_by_role("button", name="Run").click()
        assert site.wait(page.url.rpartition("/")[2])["request"]["cv"]["p"] == 2


def test_a_copy_reaches_the_clipboard(page, site):
    job = site.evaluate(noisy_table(), models=["Ridge"])
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"/jobs/{job['id']}/setup")
    page.locator("#copy-sh summary").click()
    page.get_by_role("button", name="Copy curl").click()
    expect(page.locator("#copy-sh")).to_contain_text("Copied.")
    expected = site.http.get(f"/jobs/{job['id']}/request.sh").text
    assert page.evaluate("navigator.clipboard.readText()") == expected


def test_an_ambiguous_file_and_task_can_be_settled(page, site, tmp_path):
    lines = [f"{1 + n % 12:02}/{1 + n // 12:02}/2024,{n},{n % 7},{n % 4}" for n in range(60)]
    (path := tmp_path / "ratings.csv").write_text("\n".join(["day,order,size,stars", *lines]))
    page.goto("/new")
    page.locator("#file").set_input_files(path)
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("alert")).to_contain_text("read.date_format")
    expect(page.get_by_label("date_format")).to_be_focused()
    page.keyboard.type("%d/%m/%Y")
    page.get_by_label("types").fill("size:category\norder:number")
    page.get_by_role("button", name="Upload").click()

    enter(page, {"/dataset/target": "stars"})
    assert [row[1] for row in rows_of(page, "Columns")[:3]] == ["datetime", "number", "category"]
    page.get_by_label("Leave out order").check()
    page.locator("#run").click()
    expect(page.get_by_role("alert")).to_contain_text("classes or quantities")
    expect(field(page, "/task")).to_be_focused()
    enter(page, {"/task": "regression"})
    request = press_run(page, site)["request"]
    assert (request["task"], request["dataset"]["exclude"]) == ("regression", ["order"])


def test_a_messy_column_can_be_left_out_and_the_reading_is_shown(page, site, tmp_path):
    lines = [f"{'3-4' if n == 9 else n % 9};{n % 7};{n % 11},5" for n in range(60)]
    (path := tmp_path / "flats.csv").write_text("\n".join(["area;rooms;price", *lines]))
    page.goto("/new")
    page.locator("#file").set_input_files(path)
    page.get_by_role("button", name="Upload").click()
    page.get_by_role("link", name="Or go on without that column").click()
    expect(page.locator("#read")).to_contain_text('delimiter=";"')
    enter(page, {"/dataset/target": "price"})
    assert press_run(page, site)["request"]["dataset"]["exclude"] == ["area"]


@pytest.mark.skipif(FIREFOX is None, reason="firefox is not on the PATH")
def test_back_in_firefox(site, tmp_path):
    for name in ("first.csv", "second.csv"):
        churn_table(rows=40).assign(grams=range(0, 400, 10)).to_csv(tmp_path / name, index=False)
    target, model = '[name="/dataset/target"]', '[name="/models/0/estimator"]'

    def wait_for_form():
        tab.wait_until("document.querySelector('#job:not([aria-busy], [inert])')")

    def rows_uploaded():
        tab.click("#upload button")
        wait_for_form()
        dataset = tab.evaluate("location.pathname").rpartition("/")[2]
        return site.http.get(f"/v1/datasets/{dataset}").json()["rows"]

    with firefox() as tab:
        tab.goto(f"{site.url}/new")
        tab.choose_file("#file", tmp_path / "first.csv")
        tab.click("#options summary")
        tab.type("[name=skip_lines]", "2")
        assert rows_uploaded() == 39
        tab.back()
        tab.wait_until("document.querySelector('#upload')")
        tab.choose_file("#file", tmp_path / "second.csv")
        assert rows_uploaded() == 40

        tab.type(target, "churned")
        wait_for_form()
        tab.click("#models > summary")
        tab.type(model, "GaussianNB")
        wait_for_form()
        tab.click('[aria-label="Leave out age"]')
        tab.click("#run")
        tab.wait_until("location.pathname.startsWith('/jobs/')")
        tab.back()
        wait_for_form()
        shown = "[...document.querySelectorAll('#job :checked')].map(each => each.value)"
        assert set(tab.evaluate(shown)) == {"", "churned", "GaussianNB", "age"}
        assert tab.evaluate(f"document.querySelector('{model}').checkVisibility()")
        tab.type(target, "grams")
        wait_for_form()
        tab.click("#run")
        tab.wait_until(f"document.activeElement.matches('{model}[aria-invalid]')")


def test_the_copies_run_on_a_service_that_needs_a_key(start_service, tmp_path):
    service = start_service(api_key=(key := uuid4().hex))
    job = service.evaluate(noisy_table(), models=["Ridge"])
    for ending, program in (("sh", "sh"), ("py", sys.executable)):
        path = f"/jobs/{job['id']}/request.{ending}"
        text = service.http.get(path).text
        assert key not in text
        env = environment(api_key=key) | {"no_proxy": "*"}
        subprocess.run([program], input=text, text=True, env=env, cwd=tmp_path, check=True)
    assert [each["request"] for each in service.items("/v1/jobs")] == [job["request"]] * 3
