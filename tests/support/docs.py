"""The commands that the manual shows."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def commands(page, start):
    """The lines of a page's `sh` blocks that start so."""
    text = (DOCS / page).read_text("utf-8")
    blocks = re.findall(r"^```sh\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    return [line for block in blocks for line in block.splitlines() if line.startswith(start)]


def python_example(page, having):
    """The page's one `python` block that holds this text."""
    text = (DOCS / page).read_text("utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    (block,) = (block for block in blocks if having in block)
    return block
