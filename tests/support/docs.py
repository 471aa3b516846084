"""Reads the examples out of the manual, so that tests can run them."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]


def code_blocks(page: str | Path, language: str) -> list[str]:
    """The blocks fenced as `language`, in order. `page` is a path such as "docs/campaigns.md"."""
    fenced = re.findall(
        r"^ *```(\S*)[^\n]*\n(.*?)^ *```$",
        (ROOT / page).read_text(encoding="utf-8"),
        re.MULTILINE | re.DOTALL,
    )
    blocks = [textwrap.dedent(code) for name, code in fenced if name == language]
    assert blocks, f"{page} has no {language} block"
    return blocks
