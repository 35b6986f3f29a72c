import os
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from harness.browsing import CHROMIUM, chromium
from harness.tables import rdataset

expect.set_options(timeout=60_000)


# Not for the session: while Playwright runs, no other test can start an event loop.
@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        assert not os.environ.get("CI"), "CI needs chromium on the PATH"
        pytest.skip("chromium is not on the PATH, so no page is tested in a browser")
    with chromium() as launched:
        yield launched


@pytest.fixture
def site(embedded):
    return embedded


@pytest.fixture
def page(browser, site):
    """Fails its test on a script's error, a breach of the policy, or a call to another origin."""
    faults = []

    def check_request(request):
        if not request.url.startswith((f"{site.url}/", "data:")):
            faults.append(request.url)

    def check_message(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    with browser.new_context(base_url=site.url) as context:
        context.on("request", check_request)
        context.on("console", check_message)
        context.on("weberror", lambda error: faults.append(error.error))
        yield context.new_page()
    assert not faults


@pytest.fixture(scope="session")
def credit(embedded):
    """A job with every part that a page can show."""
    return embedded.evaluate(
        rdataset("modeldata", "credit_data").head(400).reset_index(names="row_id"),
        "Status",
        models=[
            {"estimator": "DummyClassifier"},
            {"estimator": "LogisticRegression"},
            {"estimator": "DecisionTreeClassifier", "params": {"max_depth": 2}},
        ],
        cv={"final_test_size": 0.2},
        gate=[{"metric": "roc_auc", "min": 0.6}, {"metric": "accuracy", "min": 0.99}],
        labels={"suite": uuid4().hex},
    )
