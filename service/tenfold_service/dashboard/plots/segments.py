"""Each segment's score, with its interval."""

from tenfold.spec.diagnostics import Diagnostics
from tenfold_client.results.segments import segment_rows
from tenfold_service.dashboard.plots.estimates import estimates


def plots_of(report: Diagnostics) -> dict[str, bytes]:
    """For the first metric, and for each rate."""
    if not (report.by and report.by.segments):
        return {}
    rows, first = segment_rows(report.by.model_dump()), report.by.segments[0]
    plots = {}
    for metric in (next(iter(first.scores)), *(first.rates or ())):
        lines = [
            (str(row["segment"]), row["value"], row.get("low"), row.get("high"))
            for row in rows
            if row["metric"] == metric
        ]
        plots[metric] = estimates(lines, metric, None)
    return plots
