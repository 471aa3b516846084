"""Real processes, a real Label Studio and a real browser."""

import io
import os
import re
import signal
import subprocess
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from pickwise_client import Client
from support.pools import begin, blobs
from support.processes import PICKWISE, Process, Server, wait_until
from support.studio import COLOURS, S3Store, draw_tiles, exported, guide_block, item_of
from support.studio_screen import choose, press_for_next_task, signed_in

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("site", ["real"], indirect=True)]


class RunningConnector(Process):
    def __init__(self, line, folder):
        super().__init__(["sh", "-c", f"exec {line}"], folder / "connector.log", cwd=folder)

    def is_ready(self):
        return "Tasks waiting" in self.output

    @property
    def url(self):
        return re.search(r"Label at (\S+)", self.output)[1]

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(180) == 0, self.output


@pytest.fixture
def server(tmp_path, monkeypatch, site):
    with Server(tmp_path / "server") as server:
        monkeypatch.setenv("PATH", str(Path(PICKWISE).parent), prepend=os.pathsep)
        monkeypatch.setenv("PICKWISE_SERVER", server.address)
        monkeypatch.setenv("LABEL_STUDIO_URL", site.url)
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", site.personal_token)
        yield server


def shell(commands, folder):
    subprocess.run(["sh", "-ec", commands], cwd=folder, check=True)


def colour_on_screen(page):
    picture = Image.open(io.BytesIO(page.locator(".lsf-image").screenshot())).convert("RGB")
    mean = np.mean(picture, (0, 1))
    return next((name for name, rgb in COLOURS.items() if np.allclose(mean, rgb, atol=15)), None)


def test_images_are_seen_and_labelled_in_a_browser_by_the_guide(server, people, page, tmp_path):
    draw_tiles(tmp_path / "images", 12)
    preparation, _, connector_line = guide_block("embed images").strip().rpartition("\n")
    shell(preparation, tmp_path)
    with RunningConnector(f"{connector_line} --queue 4", tmp_path) as connector:
        (project,) = people.projects()
        page.goto(connector.url)
        press_for_next_task(page, "Label All Tasks")
        for _ in range(9):  # past the end of the first queue
            choose(page, wait_until(lambda: colour_on_screen(page)))
            page.screenshot(path=tmp_path / "labelling.png")
            wait_until(lambda: len(people.waiting(project["id"])) > 1)
            press_for_next_task(page, "Submit")
        connector.interrupt()
    shell(guide_block("export predictions scenes"), tmp_path)
    labels, predictions = (
        exported(tmp_path / f"scenes-{f}.csv") for f in ("labels", "predictions")
    )
    assert (len(labels), len(predictions)) == (9, 36)
    for item, label in [*labels.items(), *predictions.items()]:
        assert item.startswith(label)


def test_images_in_a_private_s3_store_are_seen(client, connect, people, page, site, tmp_path):
    draw_tiles(tmp_path / "images", 1)
    with S3Store(tmp_path / "s3", site.s3_port) as store:
        paths = [tmp_path / "images" / name / f"{name} 0.png" for name in COLOURS]
        urls = [store.put("tiles", f"{n}.png", path.read_bytes()) for n, path in enumerate(paths)]
        assert httpx.get(f"http://127.0.0.1:{site.s3_port}/tiles/0.png").status_code == 403
        begin(client, blobs((1, 1, 1)), attributes={"image": urls}, classes=list(COLOURS))
        connector = connect()
        storage = {"project": connector.project.id, "bucket": "tiles", "region_name": "us-east-1"}
        people.call("POST", "/api/storages/s3/", json=storage | {"use_blob_urls": True})
        page.goto(connector.url)
        press_for_next_task(page, "Label All Tasks")
        for _ in range(2):
            choose(page, wait_until(lambda: colour_on_screen(page)))
            press_for_next_task(page, "Submit")
    connector.sync()
    labels = client.labels("c")
    assert len(labels) == 2
    assert labels.items() < {f"i{n}": name for n, name in enumerate(COLOURS)}.items()


def test_texts_and_class_names_are_shown_as_typed(client, connect, people, page):
    text, classes = "<b>bold</b> &amp; $text", ["$text", '<i>R&amp;D</i> "x"']
    begin(client, blobs((4, 4)), attributes={"text": [text] * 8}, classes=classes)
    connector = connect()
    page.goto(connector.url)
    press_for_next_task(page, "Label All Tasks")
    for name in classes:
        page.locator(".lsf-main-view").get_by_text(text, exact=True).wait_for()
        choose(page, name.removeprefix("$"))
        assert page.locator(".lsf-choice", has_text="bold").count() == 0
        press_for_next_task(page, "Submit")
    connector.sync()
    assert sorted(client.labels("c").values()) == classes


def test_a_reviewer_sees_the_votes_as_typed_and_settles_the_item(client, connect, people, page):
    begin(client, blobs((4,)), attributes={"text": ["Is it so?"] * 4}, classes=["yes", "no"])
    for item in ("i0", "i1"):
        client.submit_labels("c", {item: "yes"}, annotator="<b>ann</b>")
        client.submit_labels("c", {item: "no"}, annotator="$text")
    connector = connect(review=True)
    page.goto(connector.url)
    press_for_next_task(page, "Label All Tasks")
    page.locator(".lsf-main-view").get_by_text("<b>ann</b>: yes | $text: no", exact=True).wait_for()
    choose(page, "yes")
    press_for_next_task(page, "Submit")
    connector.sync()
    assert sorted(client.labels("c").values()) == ["no", "yes"]


def test_a_text_stays_in_view_above_many_choices(client, connect, people, page, tmp_path):
    text = "Why has my card not arrived yet?"
    classes = [f"a_question_about_subject_{number:02}" for number in range(77)]
    begin(client, blobs((4,)), attributes={"text": [text] * 4}, classes=classes)
    page.goto(connect().url)
    press_for_next_task(page, "Label All Tasks")
    choose(page, classes[-1])
    expect(page.locator("button", has_text="Submit").first).to_be_enabled(timeout=90_000)
    page.screenshot(path=tmp_path / "labelling.png")
    shown = page.locator(".lsf-main-view").get_by_text(text, exact=True)
    expect(shown).to_be_in_viewport(ratio=1)
    expect(shown).to_have_css("font-size", "20px")


def test_two_fast_annotators_never_reach_the_end_of_the_queue(server, site, people, page, tmp_path):
    """Each takes 1.4 seconds an image, and a third person has left with a task open."""
    draw_tiles(tmp_path / "images", 60)
    paths, each, together = sorted(tmp_path.glob("images/*/*")), 40, threading.Barrier(2)

    def annotate(url):
        with signed_in(site, "signup", f"{uuid.uuid4().hex[:8]}@example.com") as screen:
            screen.goto(url)
            press_for_next_task(screen, "Label All Tasks")
            together.wait(180)
            for _ in range(each):
                due = time.monotonic() + 1.4
                choose(screen, "red")
                press_for_next_task(screen, "Submit")
                time.sleep(max(due - time.monotonic(), 0))

    with Client(server.address) as client:
        attributes = {"image": list(map(str, paths))}
        begin(client, blobs((60, 60, 60)), attributes=attributes, classes=list(COLOURS))
        with RunningConnector("pickwise label-studio c", tmp_path) as connector:
            page.goto(connector.url)
            press_for_next_task(page, "Label All Tasks")
            with ThreadPoolExecutor() as team:
                list(team.map(annotate, [connector.url] * 2))
            connector.interrupt()
        assert client.get_campaign("c").labels == 2 * each


def test_killing_each_process_doubles_no_task_and_loses_no_label(server, site, people, tmp_path):
    data, given = blobs((50, 50)), {}
    with Client(server.address) as client:
        begin(client, data, attributes={"text": data.ids}, classes=["0", "1"])
        with RunningConnector("pickwise label-studio c --queue 4", tmp_path) as connector:
            (project,) = (project["id"] for project in people.projects())
            for victim in (connector, server, site, connector, None):
                waiting = wait_until(lambda: people.waiting(project), 180)
                displays = client.get_campaign("c").displays
                for task in waiting:
                    given |= data.labels_of([item_of(task)])
                    people.answer(task, given[item_of(task)])
                if victim:
                    # The new display's tasks are then on their way.
                    wait_until(lambda old=displays: client.get_campaign("c").displays > old)
                    victim.kill()
                    victim.start()
            connector.interrupt()
        assert client.labels("c") == given
    items = list(map(item_of, people.tasks(project)))
    assert len(items) == len(set(items)) >= 10
