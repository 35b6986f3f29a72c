"""Counts, p-values and verdicts, as both the command and the dashboard write them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

Json = Mapping[str, Any]
Write = Callable[[float], str]
SUMMARISED = {"results", "comparisons", "findings", "selected", "final_test"}
"""The fields of a job that `summary_text` reads."""
SMALLEST_P, SIGNIFICANT_P = 0.001, 0.05
DOUBTS = {"duplicate_rows", "possible_groups", "possible_time_order", "sorted_rows"}
"""Findings beside which beating the baseline is no credit."""
SHUFFLES = {
    "within_groups": "within each group",
    "whole_groups": "among whole groups",
    "time_shift": "by shifting it in time",
    "within_times": "among the rows of each time",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def p_value_text(value: float, below: str = "<") -> str:
    return f"{below}{SMALLEST_P}" if value < SMALLEST_P else f"{value:.3f}"


def last_step_text(curve: dict[str, Any]) -> str:
    """What a learning curve's report says of more data."""
    step = curve["last_step"]
    if step is None:
        return "There is no last step to judge: that needs scores at two sizes."
    span = "" if step["low"] is None else f" ({step['low']:.3g} to {step['high']:.3g})"
    verdict = {
        True: "so more rows would probably help",
        False: "which is no clear gain",
        None: "which cannot be tested here",
    }[step["still_gaining"]]
    return f"The last step gained {step['gain']:.3g}{span} in {curve['metric']}, {verdict}."


def shuffles_text(test: dict[str, Any]) -> str:
    """What a permutation test's real score was set against."""
    how = SHUFFLES.get(test["shuffle"], "")
    return f"{counted(test['permutations'], 'shuffle')} of the target {how}".rstrip()


def is_clear(p_adjusted: float | None) -> bool:
    return p_adjusted is not None and p_adjusted < SIGNIFICANT_P


def summary_text(job: Json, write: Write) -> str:
    """Which model is best by the first metric, by how much, and whether that could be noise.

    A second sentence gives the one thing that most changes how to read the first.
    """
    scored = [result for result in job["results"] if result["scores"]]
    if not scored:
        return ""
    metric = next(iter(scored[0]["scores"]))
    ranked = sorted((each for each in scored if each["rank"]), key=lambda each: each["rank"])
    ranked = [each for each in ranked if each["scores"][metric]["value"] is not None]
    if not ranked:
        return f"No model has a value of {metric}, so none is best."
    best = [each["model"] for each in ranked if each["rank"] == ranked[0]["rank"]]
    score, behind = ranked[0]["scores"][metric], ranked[len(best) :]
    verdict = f"{_listed(best)} {_standing(job['results'], len(ranked), len(best))} {metric}"
    if behind:
        lead = _lead(job, metric, ranked[0], behind, write)
        verdict += f" {write(score['value'])}; {'their' if best[1:] else 'its'} {lead}."
    else:
        verdict += f" {_with_interval(score, write)}."
    findings = {each["code"]: each for each in job["findings"]}
    if leak := findings.get("target_leak"):
        columns = _listed([repr(each) for each in leak["columns"]]) or "a column"
        return f"These scores may be too good: {columns} may give the target away. {verdict}"
    remark = next(_remarks(job, metric, score, findings, not behind, write), "")
    return f"{verdict} {remark}".rstrip()


def _listed(names: Sequence[str]) -> str:
    if len(names) > 3:
        names = [names[0], f"{len(names) - 1:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _with_interval(score: Json, write: Write) -> str:
    if not (span := score["interval"]):
        return write(score["value"])
    ends = f"{write(span['low'])} to {write(span['high'])}"
    return f"{write(score['value'])} ({span['level']:.0%} interval {ends})"


def _standing(results: Sequence[Json], ranked: int, tied: int) -> str:
    """A model with no score may be the better one, so the rest are not simply called best."""
    if any(each.get("stopped_after") for each in results):
        return f"{'tie in' if tied > 1 else 'wins'} the race, with"
    if ranked == 1:
        return f"is the only one of {len(results):,} with a score:" if results[1:] else "has"
    among = f" of the {ranked:,} with a score" if ranked < len(results) else ""
    return f"{'tie for' if tied > 1 else 'is'} best{among}, with"


def _lead(job: Json, metric: str, best: Json, behind: Sequence[Json], write: Write) -> str:
    p_values = {
        pair["b" if pair["a"] == best["model"] else "a"]: pair["p_adjusted"]
        for pair in job["comparisons"]
        if pair["metric"] == metric and best["model"] in (pair["a"], pair["b"])
    }
    second, p = behind[0]["model"], p_values.get(behind[0]["model"])
    gap = abs(best["scores"][metric]["value"] - behind[0]["scores"][metric]["value"])
    lead = f"lead of {write(gap) if write(gap) != write(0) else f'{gap:.2g}'} over {second}"
    if p is None:
        return f"{lead} cannot be tested against noise here"
    if not is_clear(p):
        return f"{lead} could be noise"
    close = [each["model"] for each in behind if not is_clear(p_values.get(each["model"]))]
    but = f", but that over {_listed(close)} is not certain" if close else ""
    return f"{lead} is more than noise explains{but}"


def _remarks(
    job: Json, metric: str, score: Json, findings: Json, alone: bool, write: Write
) -> Iterator[str]:
    """The weightiest first. Beating a baseline is news only with no other model to beat."""
    baseline, naive = score["baseline"], score.get("naive")
    if "no_better_than_naive" in findings:
        yield f"No model beats repeating the last training value ({write(score['naive'])})."
    if "no_better_than_baseline" in findings:
        # With no number, as the bar may be higher than the baseline: guesses beat its f1 of 0.
        yield "No model is clearly better than ignoring the features."
    if (final := job["final_test"]) and final["scores"][metric]["value"] is not None:
        tested = f"On the final test of {counted(final['rows'], 'row')}, {final['model']}"
        yield f"{tested} has {_with_interval(final['scores'][metric], write)}."
    if "selection_bias" in findings and job.get("selected"):
        fair = job["selected"]["scores"][metric]
        yield f"Less the luck of having been picked, expect {_with_interval(fair, write)}."
    if not alone:
        return
    if not score["interval"]:
        yield "There is no interval to say how much of that is noise."
    if naive is not None:  # A forecast beats the mean with ease, and may be no better than this.
        yield f"Repeating the last training value scores {write(naive)}."
    if baseline is not None and not DOUBTS & findings.keys():
        yield f"That is clearly better than ignoring the features ({write(baseline)})."
