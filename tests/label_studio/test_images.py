"""Annotators can see the chosen images, and no other file."""

import io

import httpx
import numpy as np
import pytest
from PIL import Image

from pickwise_client.label_studio import StudioError
from support.pools import begin, blobs
from support.studio import item_of

PIXELS = np.arange(48, dtype="u1").reshape(4, 4, 3)


@pytest.fixture
def images(client):
    def images(*sources):
        attributes = {"image": [str(source) for source in sources]}
        begin(client, blobs((len(sources),)), attributes=attributes, classes=["a", "b"])

    return images


def shown(people, connector):
    return {item_of(task): task["data"]["image"] for task in people.tasks(connector.project.id)}


def test_a_local_image_is_served_as_it_is_to_signed_in_users_alone(
    images, connect, people, site, tmp_path
):
    path = tmp_path / "é #1?.jpeg"
    Image.fromarray(PIXELS).save(path)
    images(path, "https://images.invalid/a.png?x=1&y=2")
    addresses = shown(people, connect())
    assert people.http.get(addresses["i0"]).content == path.read_bytes()
    assert httpx.get(site.url + addresses["i0"]).status_code == 401
    assert addresses["i1"] == "https://images.invalid/a.png?x=1&y=2"


def test_what_browsers_cannot_show_is_converted(images, connect, people, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "colour.tif")
    Image.fromarray(np.array([[1000, 1200, 2000]], "u2")).save(tmp_path / "deep.tif")
    images(tmp_path / "colour.tif", tmp_path / "deep.tif")
    addresses = shown(people, connect())
    colour, deep = (
        Image.open(io.BytesIO(people.http.get(addresses[i]).content)) for i in ("i0", "i1")
    )
    assert colour.format == deep.format == "PNG"
    assert np.array_equal(colour.convert("RGB"), PIXELS)
    assert np.asarray(deep.convert("L")).tolist() == [[0, 51, 255]]


def test_what_is_no_image_is_named_and_left_out_until_the_next_start(
    images, connect, people, client, lines, tmp_path
):
    good, late, notes, cut = (tmp_path / f"{name}.png" for name in ("good", "late", "notes", "cut"))
    Image.fromarray(PIXELS).save(good)
    notes.write_text("not for annotators")
    cut.write_bytes(good.read_bytes()[:50])
    images(good, late, notes, cut, tmp_path, "")
    connector = connect(queue=8)
    connector.sync()
    assert list(shown(people, connector)) == ["i0"]
    left_out = sorted(line.split("'")[1] for line in lines if line.startswith("Left out"))
    assert left_out == ["i1", "i2", "i3", "i4", "i5"]
    assert client.get_campaign("c").leased == 1
    late.write_bytes(good.read_bytes())
    assert list(shown(people, connect(queue=8))) == ["i0", "i1"]


def test_a_machine_without_the_images_stops_and_holds_nothing(images, connect, client, tmp_path):
    images(*(tmp_path / f"{number}.png" for number in range(50)))
    with pytest.raises(StudioError, match="must be on the machine that runs the connector"):
        connect(queue=20)
    assert len(client.select_display("c", 50).ids) == 50
