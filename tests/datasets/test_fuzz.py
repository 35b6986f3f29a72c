"""Seeded runs of made-up text through the parsers of delimited files."""

import csv
import io
from random import Random

from tenfold.spec.problem import TenfoldError

SEEDS = range(200)
CELLS = [
    *("", " ", "NA", "?", "-", "a", "Total", "yes", "YES", "true", "x y", "#", "é", "\N{BOM}"),
    *("0", "1", "2", "007", "-0", "0x1F", "1.5", "1,234", "1.234", "1e999", "1e", "inf", "nan"),
    *("9" * 19, "9" * 400, "(2)", "2-", "$5", "5%", "5 kg", "٣", "²", "1 234", "+1", ".", "1.2.3"),
    *("2024-01-31", "31/01/2024", "01/02/03", "2024-02-30", "0000-01-01", "9999-12-31 23:59-12"),
    *("2024-01-31T25:00", "1998 Q1", "2015-13", "2015 W53", "2019", "2020", "12:30", "1 Jan 24"),
]
DAMAGE = ['"', '""', "\\", '\\"', ",", ";", "\t", " ", "\n", "\r", "\r\n", "\n\n", "\0", "#"]
OPTIONS = [
    *[{}] * 12,
    *({"header": False}, {"header": True}, {"header_row": 2}, {"skip_lines": [1, 3]}),
    *({"quotes": False}, {"delimiter": " "}, {"decimal": ","}, {"totals_row": "drop"}),
    *({"missing": ["1"]}, {"date_format": "%d/%m/%Y"}, {"column_names": ["a", "a"]}),
    *({"types": {"x1": kind}, "header": False} for kind in ("number", "datetime", "boolean")),
]


def grid_of(random):
    kinds = [random.sample(CELLS, random.randint(1, 4)) for _ in range(random.randint(1, 4))]
    return [list(map(random.choice, kinds)) for _ in range(random.choice([1, 2, 3, 6, 15]))]


def written(rows, random):
    writer = csv.writer(buffer := io.StringIO(), delimiter=random.choice(",;\t|"))
    writer.writerows(rows)
    return buffer.getvalue()


def test_any_text_gives_a_message_or_a_table_that_read_gives_again(read):
    tables = 0
    for random in map(Random, SEEDS):
        content = written(grid_of(random), random)
        for _ in range(random.choice([0, 0, 1, 3])):
            at = random.randrange(len(content))
            content = content[:at] + random.choice(DAMAGE) + content[at + random.randrange(2) :]
        content = content.encode(random.choice(["utf-8", "utf-8", "utf-16"]))
        try:
            snapshot = read.upload(content, **random.choice(OPTIONS))
        except TenfoldError as error:
            if error.problem.status >= 500:
                raise
            continue
        assert read(content, **snapshot.read.to_json()) == read.columns(snapshot), content
        tables += 1
    assert tables > len(SEEDS) / 3


def test_a_table_with_names_and_a_counter_keeps_every_row(read):
    for random in map(Random, SEEDS):
        rows = [[10 + 3 * at, *row] for at, row in enumerate(grid_of(random))]
        content = written([["id", *"pqrs"[: len(rows[0]) - 1]], *rows], random)
        assert read(content, totals_row="keep")["id"][1] == [row[0] for row in rows], content
