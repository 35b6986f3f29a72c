"""The system's Chromium, and what tests read from its pages."""

import shutil
from contextlib import contextmanager
from xml.etree import ElementTree

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
PHONE = {"width": 360, "height": 740}


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET) as browser,
    ):
        yield browser


def rows_of(page, table):
    """The text of each cell in the body of the table that has this name."""
    rows = page.get_by_role("group", name=table, exact=True).locator("tbody tr")
    return rows.evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.innerText.trim()))")


def number_in(text):
    return float(text.replace("\N{MINUS SIGN}", "-").replace(",", ""))


def pictures_drawn(page):
    """For each plot, whether the browser could decode it."""
    decoded = "all => Promise.all(all.map(each => each.decode().then(() => true, () => false)))"
    return page.locator("img.plot").evaluate_all(decoded)


def texts_in(svg):
    return [each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")]


def refresh_now(page):
    """A page refreshes as its window is returned to, which spares a test the wait."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def tab_to(page, selector):
    target = page.locator(selector)
    for _ in range(60):
        if target.evaluate("each => each === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {selector}")
