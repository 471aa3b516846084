"""The benchmarks behind the README's figures run, on a small file, and name the processor."""

import subprocess
import sys

import numpy as np
import pytest

from support.docs import ROOT
from support.pools import blobs


@pytest.fixture
def table(tmp_path):
    data = blobs([250] * 3, spread=0.5)
    np.savez(tmp_path / "blobs.npz", X=data.vectors, y=list(data.truth.values()))

    def run(name, *flags):
        command = [sys.executable, "-m", f"benchmarks.{name}", tmp_path / "blobs.npz", *flags]
        caption, _, _, _, *rows = (
            subprocess.check_output(command, cwd=ROOT, text=True).strip().splitlines()
        )
        assert "torch uses" in caption
        return {first: rest for first, *rest in (row.strip("| ").split(" | ") for row in rows)}

    return run


def test_speed_runs_the_peers_beside_pickwise(table):
    accuracies = table("speed", "--items", "1500")["1,500"][5]
    assert min(float(share.strip("%")) for share in accuracies.split(", ")) > 90


def test_savings_gives_every_selector_a_row(table):
    rows = table("savings", "--seeds", "2")
    assert {"Margin", "DropQuery", "Fast BAIT", "Uncertainty Herding", "`auto`"} < rows.keys()
    assert min(float(cells[0]) for cells in rows.values()) > 85
