"""Counts and p-values, as both the command and the dashboard write them."""

SMALLEST_P = 0.001


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def p_value_text(value: float, below: str = "<") -> str:
    return f"{below}{SMALLEST_P}" if value < SMALLEST_P else f"{value:.3f}"
