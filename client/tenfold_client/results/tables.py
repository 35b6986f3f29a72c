"""A job's nested JSON, as flat rows."""

import math

from tenfold_client.documents import Interval, JobDocument, Json, Result

SCORE_FIELDS = ("baseline", "aggregation", "mean", "std", "pooled", "reason", "naive")
RESULT_COLUMNS = ["model", "rank", "metric", "value", "low", "high", *SCORE_FIELDS, "stopped_after"]
COMPARISON_COLUMNS = [
    *("a", "b", "metric", "difference", "low", "high"),
    *("p_value", "p_adjusted", "better"),
]
IMPORTANCE_COLUMNS = ["model", "metric", "column", "importance", "low", "high"]
LEARNING_CURVE_COLUMNS = [
    *("model", "train_size", "n_train", "metric"),
    *("value", "low", "high", "train_value", "reason"),
]
PERMUTATION_TEST_COLUMNS = ["model", "metric", "value", "p_value", "permutations", "shuffle"]
SCORE_COLUMNS = [
    *("job_id", "finished_at", "labels", "model", "metric"),
    *("value", "low", "high", "baseline", "rank", "gate_passed"),
    *("final_test", "final_test_low", "final_test_high"),
    *("selected", "selected_low", "selected_high"),
    *("status", "error_code", "schedule_id", "findings"),
]


def ends(interval: Interval | None, prefix: str = "") -> Json:
    return {f"{prefix}low": interval["low"], f"{prefix}high": interval["high"]} if interval else {}


def rank_order(rank: int | None) -> float:
    """The sort key that puts the best model first, and those without a rank last."""
    return rank or math.inf


def metric_names(job: JobDocument) -> list[str]:
    """The keys of a result's `scores`."""
    return [
        each if isinstance(each, str) else each.get("name") or each["metric"]
        for each in job["request"]["metrics"]
    ]


def ranked(job: JobDocument) -> list[Result]:
    """The models that have scores, best first."""
    scored = [result for result in job["results"] if result["scores"]]
    return sorted(scored, key=lambda result: rank_order(result["rank"]))


def stopped(job: JobDocument) -> list[Result]:
    """The models that a race stopped, those that lasted longest first."""
    found = [result for result in job["results"] if result.get("stopped_after")]
    return sorted(found, key=lambda result: -(result["stopped_after"] or 0))


def why_stopped(result: Result) -> str:
    folds = result["stopped_after"]
    return f"Stopped by the race after {folds:,} fold{'' if folds == 1 else 's'}."


def result_rows(job: JobDocument) -> list[Json]:
    """Best model first. One that was stopped or failed keeps its rows, which give the reason."""
    rows: list[Json] = []
    for result in [*ranked(job), *stopped(job), *(r for r in job["results"] if r["error"])]:
        for metric in metric_names(job):
            row: Json = {"model": result["model"], "rank": result["rank"], "metric": metric}
            if result["error"]:
                rows.append(row | {"reason": result["error"]["detail"]})
            elif folds := result.get("stopped_after"):
                rows.append(row | {"reason": why_stopped(result), "stopped_after": folds})
            else:
                score = result["scores"][metric]
                rows.append({**row, **score, **ends(score["interval"])})
    return rows


def comparison_rows(job: JobDocument) -> list[Json]:
    return [{**each, **ends(each["interval"])} for each in job["comparisons"]]


def importance_rows(report: Json) -> list[Json]:
    about = {"model": report["model"], "metric": report["metric"]}
    return [about | column for column in report["columns"]]


def learning_curve_rows(report: Json) -> list[Json]:
    """A size that failed keeps a row, with the error as its reason."""
    rows = []
    for point in report["points"]:
        row = {"model": report["model"], "value": None, "train_value": None}
        row |= {"train_size": point["train_size"], "n_train": point["n_train"]}
        if point["error"]:
            rows.append(row | {"metric": report["metric"], "reason": point["error"]["detail"]})
        for metric, score in point["scores"].items():
            held_out = {"value": score["value"], "reason": score["reason"]} | ends(
                score["interval"]
            )
            on_train = point["train_scores"][metric]["value"]
            rows.append(row | held_out | {"metric": metric, "train_value": on_train})
    return rows


def curve_rows(curves: list[Json]) -> list[Json]:
    """A row for each class and point."""
    rows = []
    for curve in curves:
        lists = {name: each for name, each in curve.items() if isinstance(each, list)}
        names = ["threshold" if name == "thresholds" else name for name in lists]
        for point in zip(*lists.values(), strict=True):
            rows.append({"label": curve["label"], **dict(zip(names, point, strict=True))})
    return rows


def fold_row(fold: Json) -> Json:
    row = {name: fold[name] for name in ("model", "fold", "n_train", "n_test", "fit_seconds")}
    row |= fold["scores"]
    if fold.get("rounds") is not None:
        row["rounds"] = fold["rounds"]
    row |= {f"train_{metric}": value for metric, value in (fold["train_scores"] or {}).items()}
    for count in fold.get("class_counts") or ():
        row |= {f"n_{side}_{count['label']}": count[side] for side in ("train", "test")}
    return row | ({"chosen_params": fold["chosen_params"]} if fold["chosen_params"] else {})
