"""What Setup offers to copy is run, by a real shell and by Python."""

import json
import re
import subprocess
from html import unescape

import pytest
from fastapi import Request

from harness.jobs import QUICK, noisy_table
from tenfold_service.dashboard.routes.setup import address_of

TEXT = "a'b\"c\\ $(touch ran) `touch ran` !! \nJSON\n'''); open('ran', 'w') #\r東\u202e</pre>"


@pytest.fixture(scope="module")
def job(embedded):
    table = noisy_table().rename(columns={"y": "$HOME's\n`id`"})
    return embedded.evaluate(table, table.columns[-1], models=[QUICK], labels={"text": TEXT})


@pytest.fixture(scope="module")
def copies(embedded, job):
    page = embedded.http.get(f"/jobs/{job['id']}/setup").text
    found = re.findall(r'id="copy-(\w+)".*?<pre[^>]*>(.*?)</pre>', page, re.S)
    return {ending: unescape(text) for ending, text in found}


def test_the_json_is_the_request_and_each_copy_can_be_downloaded(embedded, job, copies):
    assert json.loads(copies["json"]) == job["request"]
    for ending, text in copies.items():
        assert embedded.http.get(f"/jobs/{job['id']}/request.{ending}").text == text


def test_curl_runs_it(embedded, job, copies, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    ran = subprocess.run(["sh"], input=copies["sh"], cwd=tmp_path, capture_output=True, text=True)
    assert embedded.wait(json.loads(ran.stdout)["id"])["request"] == job["request"]
    assert not list(tmp_path.iterdir())


def test_python_runs_it(embedded, job, copies, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.chdir(tmp_path)
    exec(copies["py"], names := {})
    names["client"].close()
    assert embedded.job(names["job"].id)["request"] == job["request"]
    assert QUICK["estimator"] in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("headers", "address"),
    [
        ({"host": "cv.example"}, "http://cv.example"),
        ({"host": "cv.example", "sec-fetch-site": "none"}, "https://cv.example"),
        ({"host": "localhost:1", "sec-fetch-site": "none"}, "http://localhost:1"),
        ({"host": "localhost:1", "referer": "https://localhost:1/"}, "https://localhost:1"),
    ],
)
def test_a_copy_keeps_to_https_behind_a_proxy(headers, address):
    sent = [(name.encode(), value.encode()) for name, value in headers.items()]
    assert address_of(Request({"type": "http", "path": "/", "headers": sent})) == address
