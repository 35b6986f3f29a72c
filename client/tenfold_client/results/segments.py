"""A column's segments, as flat rows."""

from tenfold_client.documents import Json
from tenfold_client.results.tables import ends

SEGMENT_COLUMNS = [
    *("segment", "kind", "rows", "metric", "value", "low", "high"),
    *("gap", "gap_low", "gap_high", "p_value", "p_adjusted"),
]


def segment_rows(breakdown: Json) -> list[Json]:
    """A row for each metric or rate, and each segment. A gap is the segment less the rest."""
    by_metric: dict[str, list[Json]] = {}
    for segment in breakdown["segments"]:
        about = {"segment": _name(segment), "kind": segment["kind"], "rows": segment["rows"]}
        for metric, figure in _figures(segment).items():
            row = about | {"metric": metric, "value": figure["value"]} | ends(figure["interval"])
            if gap := figure["gap"]:
                row |= {"gap": gap["difference"], **ends(gap["interval"], "gap_")}
                row |= {"p_value": gap["p_value"], "p_adjusted": gap["p_adjusted"]}
            by_metric.setdefault(metric, []).append(row)
    return [row for rows in by_metric.values() for row in rows]


def _figures(segment: Json) -> Json:
    intervals, gaps = segment["intervals"], segment["gaps"]
    scores = {
        metric: {"value": value, "interval": intervals.get(metric), "gap": gaps.get(metric)}
        for metric, value in segment["scores"].items()
    }
    rates = segment["rates"] or {}
    return scores | {name: rate for name, rate in rates.items() if name not in scores}


def _name(segment: Json) -> object:
    if segment["kind"] == "range":
        bounds = segment["low"], segment["high"]
        return " to ".join(
            f"{each:.6g}" if isinstance(each, float) else str(each) for each in bounds
        )
    return segment["value"] if segment["kind"] == "value" else f"({segment['kind']})"
