"""Each metric's scores, best model first, beside their intervals and the baseline."""

from dataclasses import dataclass

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tenfold_client.documents import JobDocument, Result, Score
from tenfold_client.results.tables import ranked
from tenfold_service.cli.printing.terminal import columns, number_format, text
from tenfold_service.wording import p_value_text

MOST_MODELS = 10
PLOT_CELLS = 21
WIDTH_BESIDE_NAMES = 68


@dataclass(frozen=True)
class Scale:
    """How one metric's numbers are written and drawn."""

    format: str
    low: float
    high: float

    @classmethod
    def of(cls, scores: list[Score]) -> "Scale":
        values = [score["value"] for score in scores]
        points = [*values, *(score["baseline"] for score in scores)]
        points += (score.get("naive") for score in scores)
        for interval in filter(None, (score["interval"] for score in scores)):
            points += interval["low"], interval["high"]
        known = [point for point in points if point is not None] or [0]
        return cls(number_format(values), min(known), max(known))

    def write(self, value: float | None) -> str:
        return "none" if value is None else format(value, self.format)

    def interval(self, score: Score) -> str:
        span = score["interval"]
        return f"{self.write(span['low'])} to {self.write(span['high'])}" if span else ""

    def _cell(self, value: float) -> int:
        return round((value - self.low) / (self.high - self.low or 1) * (PLOT_CELLS - 1))

    def draw(self, score: Score | None, baseline: float | None) -> Text:
        cells = [(" ", "")] * PLOT_CELLS
        if score and (span := score["interval"]):
            for at in range(self._cell(span["low"]), self._cell(span["high"]) + 1):
                cells[at] = ("─", "cyan")
        if baseline is not None:
            cells[self._cell(baseline)] = ("┊", "dim")
        if score and score["value"] is not None:
            cells[self._cell(score["value"])] = ("●", "cyan")
        return Text.assemble(*cells)


def leaderboard(job: JobDocument, out: Console) -> Table:
    results = ranked(job)
    names = [*results[0]["scores"], *(result["model"] for result in results[:MOST_MODELS])]
    has_room = out.width >= max(map(len, names)) + WIDTH_BESIDE_NAMES
    table = columns("left", "right", "left", "right", wrapping=0)
    if out.is_terminal and has_room and not out.options.ascii_only:
        table.add_column(no_wrap=True)
    for metric in results[0]["scores"]:
        if table.rows:
            table.add_row()
        for row in _rows(job, metric, results[:MOST_MODELS]):
            table.add_row(*row[: len(table.columns)])
    if len(results) > MOST_MODELS:
        table.add_row()
        table.add_row(text(f"{len(results) - MOST_MODELS:,} more are in --json.", "dim"))
    return table


def _rows(job: JobDocument, metric: str, results: list[Result]) -> list[list[Text]]:
    scores = [result["scores"][metric] for result in results]
    scale, baseline = Scale.of(scores), scores[0]["baseline"]
    level = next((score["interval"]["level"] for score in scores if score["interval"]), None)
    p_values = _against(results[0]["model"], metric, job)
    headings = [
        scores[0]["aggregation"],
        f"{level:.0%} interval" if level else "",
        "p vs 1st" if p_values else "",
    ]
    rows = [[text(metric, "bold"), *(text(each, "dim") for each in headings)]]
    for result, score in zip(results, scores, strict=True):
        style = "bold" if result["rank"] == 1 else ""
        rows.append(
            [
                text(f"{result['rank'] or '-':>3} ", "dim") + text(result["model"]),
                text(scale.write(score["value"]), style),
                text(scale.interval(score)),
                text(p_values.get(result["model"], "")),
                scale.draw(score, baseline),
            ]
        )
    for name, value in (("baseline", baseline), ("naive", scores[0].get("naive"))):
        if value is not None:
            cells = (f"    {name}", scale.write(value), "", "")
            rows.append([*(text(each, "dim") for each in cells), scale.draw(None, value)])
    return rows


def _against(best: str, metric: str, job: JobDocument) -> dict[str, str]:
    """The adjusted p-value of each model's difference from the best."""
    return {
        each["b"] if each["a"] == best else each["a"]: p_value_text(p)
        for each in job["comparisons"]
        if each["metric"] == metric
        and best in (each["a"], each["b"])
        and (p := each["p_adjusted"]) is not None
    }
