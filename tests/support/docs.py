"""Reads the examples out of the manual, so that tests can run them."""

import os
import re
import subprocess
import sys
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


def run_commands(page, folder, service):
    env = os.environ | {
        "PICKWISE_SERVER": service.addresses.grpc,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    script = "".join(code_blocks(page, "sh"))
    result = subprocess.run(
        ["bash", "-e", "-c", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
