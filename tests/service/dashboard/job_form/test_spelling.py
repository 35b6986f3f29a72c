import json
import random

import pytest

from tenfold_service.dashboard.job_form import spelling

PIECES = ['"', "'", "\\", ",", " ", "\n", "\r", "\t", "[", "}", "(", ")", "%", "1", ".", "e", "a"]
PIECES += ["true", "None", "東", "\u202e", "\u2028", "\xa0", "😀", "\U000e0041"]


def as_sent(text):
    """What comes back from a field of one line."""
    assert text.isprintable()
    return text.strip()


def test_whatever_is_written_reads_back_the_same():
    draw = random.Random(0)
    for _ in range(3000):
        text = "".join(draw.choices(PIECES, k=draw.randrange(5)))
        value = draw.choice([text, [text, 1], {text: None}, 1.0, 10**20, 1e-9, True, None])
        assert spelling.read_text(as_sent(spelling.write_text(text))) == text
        assert spelling.read_lines(spelling.write_lines([text, "b"])) == [text, "b"]
        found = spelling.read_values(as_sent(spelling.write_values([value, text])))
        assert json.dumps(found) == json.dumps([value, text])


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        (".5, 1e-3, 10,", [0.5, 0.001, 10]),
        ("l2, 'l1', None, True, 007", ["l2", "l1", None, True, "007"]),
        ('[100, 50], {"a": 1, "b": 2}', [[100, 50], {"a": 1, "b": 2}]),
        ("(10,), (10, 5)", [[10], [10, 5]]),
        ("1,10,100", [1, 10, 100]),
        ("[10,5], [20,5]", [[10, 5], [20, 5]]),
        ("loguniform(0.01, 10)", {"loguniform": [0.01, 10]}),
    ],
)
def test_values_are_read_as_people_type_them(typed, values):
    assert json.dumps(spelling.read_values(typed)) == json.dumps(values)


@pytest.mark.parametrize("typed", ["100, 1,500", "0,1, 2,5"])
def test_a_comma_inside_a_number_does_not_make_two_values(typed):
    with pytest.raises(ValueError, match="Write numbers as"):
        spelling.read_values(typed)
