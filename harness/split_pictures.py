"""The manual's pictures of splits, with no background, in colours that suit light and dark."""

CELL, MARK, MOST_LINES = 20, 14, 4
GREY, ORANGE = "#7d8590", "#e8710a"


def picture(splits, is_square):
    """An SVG file with a line for each of a job's first splits, and a mark for each row."""
    count = splits["fold"].nunique()
    lines = min(count, MOST_LINES)
    parts = []
    for fold, row, role in splits[splits["fold"] < lines].sort_values(["fold", "row"]).to_numpy():
        look = f' fill="{ORANGE}" stroke="{ORANGE}"' if role == "test" else ""
        parts.append(
            f'<rect x="{row * CELL + 3}" y="{fold * CELL + 3}" width="{MARK}" height="{MARK}" '
            f'rx="{1 if is_square[row] else MARK // 2}"{look}/>'
        )
    width, height = len(is_square) * CELL, lines * CELL
    if count > lines:
        height += CELL
        parts.append(
            f'<text x="3" y="{height - 5}" fill="{GREY}" stroke="none" font-family="sans-serif" '
            f'font-size="13">and {count - lines} more</text>'
        )
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" fill="none" stroke="{GREY}" stroke-width="1.5">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
