"""The look that all plots share, and saving a figure as SVG."""

import warnings
from collections.abc import Callable, Sequence
from io import BytesIO
from threading import Lock
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import RcKeyType

INK, MUTED, RULE = "#1b2430", "#566173", "#e3e7ee"
COLOURS = ("#2456d6", "#e07b12", "#12876f", "#c2398a", "#6f4fc9", "#35a7d6", "#8a6d1d", "#566173")
BLUE, ORANGE = COLOURS[:2]
SIZE = (4.5, 3.0)
STYLE: dict[RcKeyType, Any] = {
    # Labels are users' text: `$` is not the start of a formula.
    "text.parse_math": False,
    # The browser draws the text, so any script shows that it has a font for.
    "svg.fonttype": "none",
    "font.sans-serif": ["DejaVu Sans", "system-ui", "Arial"],
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": RULE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "date.autoformatter.month": "%b %Y",
    "date.autoformatter.day": "%d %b\n%Y",
    "date.autoformatter.hour": "%H:%M\n%d %b",
    "date.autoformatter.minute": "%H:%M\n%d %b",
}
# Matplotlib's settings and fonts are shared by the whole process.
DRAWING = Lock()
# Its font only measures the text, and need not have every letter.
warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font|Matplotlib currently does not")


def drawn(draw: Callable[[Axes], None], size: tuple[float, float] = SIZE) -> bytes:
    with DRAWING, matplotlib.rc_context(STYLE):
        figure = Figure(figsize=size, layout="constrained")
        draw(figure.subplots())
        file = BytesIO()
        figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


def label(value: object, width: int = 30) -> str:
    """Text that fits and that XML can hold. The middle goes: a grid's names differ at the end."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value))
    if len(text) <= width:
        return text
    return f"{text[: width // 2 - 1]}\N{HORIZONTAL ELLIPSIS}{text[-(width // 2) :]}"


def legend(axes: Axes, handles: Sequence[Any], labels: Sequence[str], columns: int = 2) -> None:
    axes.figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def say(axes: Axes, message: str) -> None:
    """Shows a message in place of a plot that would be empty."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, message, color=MUTED, ha="center", va="center", transform=axes.transAxes)
