"""A job's nested JSON, as flat rows."""

import math

from tenfold_client.documents import Interval, JobDocument, Json, Result

SCORE_FIELDS = ("baseline", "aggregation", "mean", "std", "pooled", "reason")
RESULT_COLUMNS = ["model", "rank", "metric", "value", "low", "high", *SCORE_FIELDS]
COMPARISON_COLUMNS = [
    *("a", "b", "metric", "difference", "low", "high"),
    *("p_value", "p_adjusted", "better"),
]
SCORE_COLUMNS = [
    *("job_id", "finished_at", "labels", "model", "metric"),
    *("value", "low", "high", "baseline", "rank", "gate_passed"),
    *("final_test", "final_test_low", "final_test_high"),
    *("selected", "selected_low", "selected_high"),
    *("status", "error_code", "schedule_id", "findings"),
]


def _ends(interval: Interval | None) -> Json:
    return {"low": interval["low"], "high": interval["high"]} if interval else {}


def rank_order(rank: int | None) -> float:
    """The sort key that puts the best model first, and those without a rank last."""
    return rank or math.inf


def ranked(job: JobDocument) -> list[Result]:
    """The models that have scores, best first."""
    scored = [result for result in job["results"] if result["scores"]]
    return sorted(scored, key=lambda result: rank_order(result["rank"]))


def result_rows(job: JobDocument) -> list[Json]:
    """Best model first. One that failed keeps its rows, with the error as their reason."""
    rows: list[Json] = []
    for result in [*ranked(job), *(each for each in job["results"] if each["error"])]:
        for metric in job["request"]["metrics"]:
            row: Json = {"model": result["model"], "rank": result["rank"], "metric": metric}
            if result["error"]:
                rows.append(row | {"reason": result["error"]["detail"]})
            else:
                score = result["scores"][metric]
                rows.append({**row, **score, **_ends(score["interval"])})
    return rows


def comparison_rows(job: JobDocument) -> list[Json]:
    return [{**each, **_ends(each["interval"])} for each in job["comparisons"]]


def fold_row(fold: Json) -> Json:
    row = {name: fold[name] for name in ("model", "fold", "n_train", "n_test", "fit_seconds")}
    row |= fold["scores"]
    row |= {f"train_{metric}": value for metric, value in (fold["train_scores"] or {}).items()}
    return row | ({"chosen_params": fold["chosen_params"]} if fold["chosen_params"] else {})
