"""The form for a new job, over HTTP or in a browser."""

from html.parser import HTMLParser
from urllib.parse import urlencode

from playwright.sync_api import expect


class Form(HTMLParser):
    """A page's controls, with what a browser would send for each."""

    def __init__(self, html):
        super().__init__()
        self.entries, self.options, self.names, self.errors = [], {}, set(), {}
        self._open = None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name = given.get("name")
        if name and tag in ("input", "select", "textarea"):
            self.names.add(name)
            self._open = tag, name
            if tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
                self.entries.append((name, given.get("value", "on")))
        elif tag == "option" and self._open and self._open[0] == "select":
            self.options.setdefault(self._open[1], []).append(given["value"])
            if "selected" in given:
                self.entries.append((self._open[1], given["value"]))
        elif given.get("role") == "alert":
            self._open = "alert", given.get("id", "").removesuffix(":error")

    def handle_endtag(self, tag):
        if tag != "option" and tag != "optgroup":
            self._open = None

    def handle_data(self, text):
        if self._open and self._open[0] == "textarea":
            self.entries.append((self._open[1], text.replace("\n", "\r\n")))
        elif self._open and self._open[0] == "alert":
            self.errors[self._open[1]] = text

    @property
    def filled(self):
        return {name: text for name, text in self.entries if text and name.startswith("/")}


def post(service, path, entries):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    return service.http.post(path, content=urlencode(entries), headers=headers)


def drawn(service, path, entries):
    response = post(service, path, {**entries, "redraw": "1"})
    assert response.status_code == 200, response.text
    return Form(response.text)


def run(service, path, entries):
    response = post(service, path, entries)
    assert response.status_code == 303, Form(response.text).errors
    return service.wait(response.headers["Location"].rpartition("/")[2])


def run_as_filled(service, path):
    return run(service, path, Form(service.http.get(path).text).entries)


def field(page, name):
    return page.locator(f'[name="{name}"]')


def settled(page):
    expect(page.locator("#job:not([aria-busy], [inert])")).to_be_visible()


def enter(page, entries):
    """Opens each field's section, as a person must, and fills it in."""
    for name, text in entries.items():
        control = field(page, name)
        control.wait_for(state="attached")
        for summary in control.locator("xpath=ancestor::details[not(@open)]/summary").all()[::-1]:
            summary.evaluate("each => each.click()")
        if text is True:
            control.check()
        elif control.evaluate("each => each.tagName") == "SELECT":
            control.select_option(text)
        else:
            control.fill(text)
        settled(page)


def press_run(page, service):
    page.get_by_role("button", name="Run", exact=True).click()
    page.wait_for_url(lambda url: url.split("/")[-2] == "jobs")
    return service.wait(page.url.rpartition("/")[2])
