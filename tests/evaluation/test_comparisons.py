"""The benchmarks behind the README's figures run, on a small file, and name the processor."""

import subprocess
import sys

import joblib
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


def test_savings_gives_every_selector_a_row_and_keeps_the_peers_runs(table, tmp_path):
    flags = "--seeds", "2", "--cache", tmp_path / "cache"
    rows = table("savings", *flags)
    peers = ["Random", "Margin", "DropQuery", "Fast BAIT", "Uncertainty Herding"]
    scores = {name: float(rows.pop(name)[0]) for name in [*peers, "`auto`"]}
    assert min(scores.values()) > 85
    assert len(rows) == 2
    for cells in rows.values():  # with one file, both rivals are the same peer
        lead = scores["`auto`"] - max(scores[name] for name in peers)
        assert float(cells[0].split()[0]) == pytest.approx(lead, abs=0.151)  # of three roundings

    kept = list((tmp_path / "cache").rglob("output.pkl"))
    assert len(kept) == 2 * len(peers)
    for file in kept:
        joblib.dump(np.full(20, 12.5), file)
    again = table("savings", *flags, "--peers-only")
    assert {name: cells[0] for name, cells in again.items()} == dict.fromkeys(peers, "12.5")
