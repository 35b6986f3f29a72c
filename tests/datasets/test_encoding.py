"""From bytes to text."""

import pytest

from tenfold.datasets.formats import encoding


def file_of(values):
    return "x,y\n" + "".join(f"{row},{value}\n" for row, value in enumerate(values))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("utf-8", ["Zürich", "東京"]),
        ("utf-16", ["Zürich", "東京"]),
        ("cp1252", ["São Paulo", "Málaga", "Besançon"]),
        ("cp1252", ["Tromsø"]),
        ("cp1250", ["Wrocław", "Łódź", "Gdańsk"]),
        ("cp1251", ["Москва", "Казань", "Пермь"]),
        ("cp949", ["서울", "부산", "대구"]),
    ],
)
def test_the_encoding_is_found_and_shown(read, name, words):
    snapshot = read.upload(file_of(words * 30).encode(name))
    assert read.columns(snapshot)["y"] == ("category", words * 30)
    assert snapshot.read.encoding == name


@pytest.mark.parametrize("name", ["utf-8", "cp1252"])
def test_the_only_accent_comes_after_a_megabyte(read, name):
    assert read(file_of([*["Oslo"] * 120_000, "Zürich"]).encode(name))["y"][1][-1] == "Zürich"


def test_a_code_page_that_shows_too_late_is_refused_with_its_line(read, monkeypatch):
    monkeypatch.setattr(encoding, "EXAMINED_BYTES", 100)
    content = file_of([*["Oslo"] * 200, "Zürich"]).encode("cp1252")
    problem = read.refusal(content)
    assert (problem.code, problem.detail[:9]) == ("wrong_encoding", "Line 202 ")
    assert read(content, encoding="cp1252")["y"][1][-1] == "Zürich"


@pytest.mark.parametrize("taken_for", ["cp1250", "cp1251"])
def test_money_in_the_wrong_code_page_does_not_pass_for_labels(read, taken_for):
    content = file_of(["£5", "£7.50"]).encode("cp1252")
    assert read.problem(content, encoding=taken_for).code == "wrong_encoding"
    assert read(content, encoding="cp1252")["y"] == ("number", [5, 7.5])
