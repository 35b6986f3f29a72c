"""Counts, p-values and verdicts, as both the command and the dashboard write them."""

from typing import Any

SMALLEST_P = 0.001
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
