"""Each control of a new project, used in a browser on a real Label Studio."""

from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect

from support.pools import begin, blobs
from support.processes import wait_until
from support.studio import draw_tiles, item_of
from support.studio_screen import choose, press_for_next_task

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("site", ["real"], indirect=True)]

MARKUP = '<i>R&amp;D</i> "$text"'
TEXT = "Ada met <b>Grace</b> in Paris"


@pytest.fixture
def label_on_screen(client, connect, people, page, tmp_path):
    """Does each of the steps on a task of a new project, and submits it. Returns the campaign's
    labels and Label Studio's results, both in that order."""

    def label_on_screen(steps, kind, control=None, **settings):
        draw_tiles(tmp_path, 1)
        content = TEXT if kind == "text" else str(tmp_path / "red" / "red 0.png")
        begin(client, blobs((4,)), attributes={kind: [content] * 4}, **settings)
        connector = connect(control=control)
        page.goto(connector.url)
        press_for_next_task(page, "Label All Tasks")
        for step in steps:
            step()
            press_for_next_task(page, "Submit")
        connector.sync()
        labels, tasks = client.labels("c"), people.tasks(connector.project.id)[: len(steps)]
        results = [task["annotations"][0]["result"] for task in tasks]
        return [labels[item_of(task)] for task in tasks], results

    return label_on_screen


def nothing():
    pass


def pick(page, name):
    """The class of the next region."""
    page.locator(".lsf-labels .lsf-label", has_text=name).click()


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def draw(page, name, gesture, corner):
    """`corner` is a share of the side of the image, which is square and as high as the canvas."""
    canvas, listed = page.locator(".konvajs-content").first, page.locator(".lsf-outliner-item")
    wait_until(lambda: (box := canvas.bounding_box()) and box["height"] > 100)
    pick(page, name)
    box, before = canvas.bounding_box(), listed.count()
    shares = corner + np.array([(0, 0), (0.2, 0), (0.2, 0.2)])
    gesture(page, ((box["x"], box["y"]) + box["height"] * shares).tolist())
    expect(listed).to_have_count(before + 1, timeout=90_000)


def stroke(page, spots):
    drag(page, spots[0], spots[-1])


def paint(page, spots):
    stroke(page, spots)
    selected = page.locator(".lsf-detailed-region")
    selected.wait_for()
    page.keyboard.press("Escape")  # or the next stroke would add to the same mask
    selected.wait_for(state="detached")


def outline(page, spots):
    for spot in [*spots, spots[0]]:
        page.mouse.move(*spot, steps=2)
        page.mouse.click(*spot)


def test_tags_are_ticked_and_none_is_a_label(label_on_screen, page):
    def tick():
        choose(page, "R&amp;D")
        choose(page, "billing")

    classes = ["billing", "delivery", MARKUP]
    labels, _ = label_on_screen([tick, nothing], "text", task="tags", classes=classes)
    assert labels == [[MARKUP, "billing"], []]


def test_typed_numbers_arrive_as_they_were_typed(label_on_screen, page):
    field = page.get_by_test_id("textarea-input")

    def submit_too_early():
        page.locator("button", has_text="Submit").first.click()
        expect(page.get_by_text("Type a number first")).to_be_visible()
        page.get_by_role("button", name="OK").click()
        field.press_sequentially("2.05")

    steps = [partial(field.press_sequentially, typed) for typed in ("-0.5", " 0.05\n")]
    labels, _ = label_on_screen([submit_too_early, *steps], "text", task="number")
    assert labels == [2.05, -0.5, 0.05]


def test_numbers_are_typed_or_pasted_into_the_number_field(label_on_screen, page):
    field = page.locator(".lsf-number input")

    def paste_as_the_hint_says():
        expect(page.get_by_text("Typing 2.05 here gives 25")).to_be_visible()
        field.press_sequentially("2.05")
        assert field.input_value() == "25", "Label Studio no longer needs the hint"
        field.fill("-0.05")

    steps = [partial(field.press_sequentially, typed) for typed in ("-2.5", "0")]
    labels, _ = label_on_screen([*steps, paste_as_the_hint_says], "text", "Number", task="number")
    assert labels == [-2.5, 0, -0.05]


def test_stars_are_clicked(label_on_screen, page):
    steps = [page.locator(".lsf-main-view .ant-rate-star").nth(3).click]
    assert label_on_screen(steps, "image", "Rating", task="number")[0] == [4]


@pytest.mark.parametrize(
    ("control", "gesture", "geometry"),
    [(None, stroke, "width"), ("PolygonLabels", outline, "points"), ("BrushLabels", paint, "rle")],
    ids=["boxes", "polygons", "brush"],
)
def test_shapes_are_drawn_and_none_is_a_label(label_on_screen, page, control, gesture, geometry):
    def three():
        for name, corner in (("car", 0.1), ("bus", 0.4), ("car", 0.7)):
            draw(page, name, gesture, corner)

    settings = {"task": "regions", "classes": ["car", "bus", "van"]}
    labels, (shapes, _) = label_on_screen([three, nothing], "image", control, **settings)
    assert labels == [{"car": 2, "bus": 1}, {}]
    assert [bool(shape["value"][geometry]) for shape in shapes] == [True] * 3


_WORD_ENDS = """(element, word) => {
    const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
    while (nodes.nextNode() && !nodes.currentNode.data.includes(word));
    const start = nodes.currentNode.data.indexOf(word);
    range.setStart(nodes.currentNode, start);
    range.setEnd(nodes.currentNode, start + word.length);
    const {left, right, top, height} = range.getBoundingClientRect();
    return [[left + 1, top + height / 2], [right - 1, top + height / 2]];
}"""


def test_spans_are_marked_and_none_is_a_label(label_on_screen, page):
    def three():
        for name, word in (("person", "Ada"), ("person", "Grace"), ("R&amp;D", "Paris")):
            pick(page, name)
            drag(page, *page.locator(".lsf-richtext__container").evaluate(_WORD_ENDS, word))

    settings = {"task": "regions", "classes": ["person", MARKUP]}
    labels, (spans, _) = label_on_screen([three, nothing], "text", **settings)
    assert labels == [{"person": 2, MARKUP: 1}, {}]
    marked = [TEXT[span["value"]["start"] : span["value"]["end"]] for span in spans]
    assert marked == ["Ada", "Grace", "Paris"]
