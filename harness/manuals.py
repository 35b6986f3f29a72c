"""The examples in the docs, so that tests can run them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert found
    return found
