"""The best model's scores in each segment of a column."""

from itertools import groupby
from operator import itemgetter

from tenfold_client.documents import Json
from tenfold_client.results.segments import segment_rows
from tenfold_service.cli.printing.terminal import columns, console, number_format, show, text
from tenfold_service.wording import p_value_text


def print_segments(breakdown: Json) -> None:
    table = columns("left", "right", "right", "left", "right", "right", wrapping=0)
    for metric, of_metric in groupby(segment_rows(breakdown), itemgetter("metric")):
        rows = list(of_metric)
        style = number_format(row["value"] for row in rows)
        headings = ("rows", "value", "interval", "gap to rest", "adjusted p")
        if table.rows:
            table.add_row()
        table.add_row(text(f"  {metric}", "bold"), *(text(each, "dim") for each in headings))
        for row in rows:
            cells = (
                f"    {row['segment']}",
                f"{row['rows']:,}",
                "none" if row["value"] is None else format(row["value"], style),
                f"{row['low']:{style}} to {row['high']:{style}}" if "low" in row else "",
                "" if row.get("gap") is None else format(row["gap"], f"+{style}"),
                "" if row.get("p_adjusted") is None else p_value_text(row["p_adjusted"]),
            )
            table.add_row(*map(text, cells))
    out = console()
    out.print()
    out.print(text(f"The best model, by {breakdown['column']}", "bold"))
    show(out, table)
