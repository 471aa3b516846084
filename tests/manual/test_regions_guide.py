"""Runs docs/regions.md, with the real models, which are downloaded once."""

import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image
from sklearn.datasets import load_sample_image

from pickwise.cli.main import main
from support.docs import code_blocks

PAGE = "docs/regions.md"
*MADE_UP, IMAGES, TEXTS = code_blocks(PAGE, "python")


def test_the_first_examples_find_the_buses_and_fill_a_display_by_cost(service):
    exec("\n".join(MADE_UP).replace("127.0.0.1:50051", service.addresses.grpc), names := {})
    with names["client"] as client:
        labels = client.labels("traffic")
    assert len(labels) == 60
    assert sum("bus" in label for label in labels.values()) >= 8  # chance gives 2.4
    display, seconds = names["five_minutes"], dict(zip(names["ids"], names["seconds"], strict=True))
    assert 250 < display.cost == sum(seconds[item] for item in display.ids) <= 300
    assert {"region-doubt", "region-cost", "platform-score"}.isdisjoint(display.abstained)
    assert not display.failed


def test_the_detectors_doubt_picks_the_lake_over_the_empty_sky(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    lake, flower = (Image.fromarray(load_sample_image(f"{n}.jpg")) for n in ("china", "flower"))
    photos = {"lake": lake, "flower": flower, "sky": lake.crop((400, 0, 640, 160))}
    photos["leaves"] = flower.crop((0, 0, 150, 150))
    for name, photo in photos.items():
        photo.save(f"photos/{name}.png")
    for command in code_blocks(PAGE, "sh")[0].splitlines():
        ran = CliRunner(env={"PICKWISE_SERVER": client.address}).invoke(
            main, shlex.split(command)[1:]
        )
        assert ran.exit_code == 0, ran.output
    exec(IMAGES, names := {"client": client})
    assert "boat" in dict(names["boxes"]["lake.png"])
    display = names["to_draw"]
    assert (len(display.ids), display.failed) == (2, {})
    assert "lake.png" in display.ids
    assert "region-doubt" not in display.abstained


def test_the_taggers_doubt_picks_the_ambiguous_names(client):
    exec(TEXTS, names := {"client": client})
    assert names["spans"]["s1"] == [(name, pytest.approx(1, abs=0.05)) for name in ("PER", "LOC")]
    assert names["spans"]["s2"] == []
    display = names["to_mark"]
    assert sorted(display.ids) == ["s3", "s5"]
    assert (display.cost, display.failed) == (11, {})
    assert client.labels("names") == {"s3": {"MISC": 1, "ORG": 1}}
