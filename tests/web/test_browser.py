import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from playwright.sync_api import expect

from pickwise.api.handlers import HANDLERS
from pickwise.evaluation import as_html, simulate
from support.browser import REBOUND, chromium, settled
from support.pools import Data, begin, blobs, label_rounds
from support.task_campaigns import NEW_TASKS, begin_tasks, label_display, send_outputs

CREATE = "/pickwise.v1.SelectionService/CreatePool"
ODD = ["<b>", "a/b", "森", "'\"><script>alert(1)</script>", "{{ 7 * 7 }}", "x" * 300]
FETCH = """([url, options]) => fetch(url, options).then(
    async (reply) => [reply.status, await reply.text()], () => "blocked")"""
JSON_POST = {
    "method": "POST",
    "headers": {"content-type": "application/json"},
    "body": '{"pool": "planted", "dim": 2}',
}
LONG = [f"balance_not_updated_after_cheque_or_cash_deposit_{number}" for number in range(20)]
# For each piece of text: whether a box cuts it off, its size on the screen, and its colours.
TEXTS = """() => [...document.querySelectorAll("main *")].filter(
  (e) => e.checkVisibility() && !e.closest("title, .legend")
    && [...e.childNodes].some((node) => node.nodeValue?.trim())
).map((e) => {
  const box = e.getBoundingClientRect(), style = getComputedStyle(e), around = [];
  for (let up = e.parentElement; up; up = up.parentElement) around.push(up);
  const limits = around.filter((up) => up.matches("td, th, .scroll, section, main"));
  const backs = [e, ...around].map((up) => getComputedStyle(up).backgroundColor);
  return {
    text: e.textContent,
    cut: limits.some((up) => box.right > up.getBoundingClientRect().right + 1),
    size: parseFloat(style.fontSize) * (e.getScreenCTM?.().a ?? 1),
    colours: [e.getScreenCTM ? style.fill : style.color, backs.find((c) => c.startsWith("rgb("))],
  };
})"""


def contrast(colours):
    """As WCAG 2 defines it."""
    channels = np.array([re.findall(r"\d+", colour) for colour in colours], float) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    darker, lighter = sorted(linear @ [0.2126, 0.7152, 0.0722] + 0.05)
    return lighter / darker


def assert_readable(page):
    for width, scheme in ((1280, "light"), (1000, "dark"), (360, "light")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        texts = page.evaluate(TEXTS)
        assert len(texts) > 10
        assert not [t for t in texts if t["cut"] or t["size"] < 12 or contrast(t["colours"]) < 4.5]
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, service):
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


@pytest.fixture
def elsewhere():
    """The port of an empty page on another origin."""

    class Empty(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<body>")

    with ThreadingHTTPServer(("127.0.0.1", 0), Empty) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server.server_port
        server.shutdown()


def test_odd_names_stay_text_and_nothing_comes_from_outside(service, client, page):
    home, name, complaints, fetched = f"http://{service.addresses.http}/", "../<b>森?a=1&#", [], []
    made = blobs((8,) * len(ODD))
    ids = [f"{ODD[row % len(ODD)]}{row}" for row in range(len(made.ids))]
    data = Data(ids, made.vectors, {item: ODD[row // 8] for row, item in enumerate(ids)})
    begin(client, data, name)
    label_rounds(client, data, 3, name=name)
    last = client.select_display(name, size=12, annotator="<b>")
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(home)
    page.get_by_role("link", name=name).click()
    page.wait_for_selector("[data-part=map]")
    settled(page)
    assert page.inner_text("h1") == name
    assert sorted(page.locator(".bars th").all_text_contents()) == sorted(ODD)
    assert page.locator("[data-part=picks] tbody th").all_text_contents() == last.ids
    assert page.locator(".marks.ring title").all_text_contents() == last.ids
    assert page.locator(".marks:not(.ring) circle").count() == 30
    assert page.locator("[data-part=weights] polyline").count() == len(last.weights)
    assert page.locator("main b, main script").count() == 0
    for width in (1240, 400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not complaints
    assert all(url.startswith(home) for url in fetched)


def test_every_task_has_a_readable_page_on_which_classes_stay_text(service, client, page):
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    begin_tasks(client, NEW_TASKS)
    for task in NEW_TASKS:
        label_display(client, task, 50)
        send_outputs(client, task)
        label_display(client, task, 4)
        page.goto(f"http://{service.addresses.http}/campaign?name={task}")
        assert_readable(settled(page))
        assert page.locator("[data-part=map] .marks:not(.ring) circle").count() == 54
        assert page.locator("[data-part=residuals] circle").count() == 54 * (task == "number")
        assert page.locator("main b").count() == 0
    assert not complaints


def test_an_open_page_follows_the_campaign_until_it_is_deleted(client, locked, page):
    data = blobs((10, 10))
    begin(client, data)
    page.clock.install()
    page.goto(f"http://anyone:secret@{locked}/campaign?name=c")
    labelled = page.locator(".tile strong").first
    expect(labelled).to_have_text("0")
    label_rounds(client, data, 1)
    page.clock.fast_forward(5000)
    expect(labelled).to_have_text("10", timeout=60_000)
    client.delete_campaign("c")
    page.clock.fast_forward(5000)
    expect(page.get_by_role("status")).to_contain_text("Not up to date", timeout=60_000)


def test_a_hung_server_is_announced_in_view_until_it_answers(service, client, page, monkeypatch):
    asked, may_answer, real = threading.Event(), threading.Event(), HANDLERS["GetCampaign"]

    def hung(call, request):
        asked.set()
        assert may_answer.wait(60)
        return real(call, request)

    begin(client, blobs((10, 10)))
    page.clock.install()
    page.goto(f"http://{service.addresses.http}/campaign?name=c")
    page.locator("[data-part=picks]").scroll_into_view_if_needed()
    expect(page.locator("h1")).not_to_be_in_viewport()
    monkeypatch.setitem(HANDLERS, "GetCampaign", hung)
    page.clock.fast_forward(5000)
    assert asked.wait(60)
    page.clock.fast_forward(5000)
    notice = page.locator("#stale")
    expect(notice).to_contain_text("The server does not answer")
    expect(notice).to_be_in_viewport(ratio=1)
    may_answer.set()
    expect(notice).to_be_empty(timeout=60_000)


def test_long_class_names_are_readable_on_any_screen(service, client, page):
    made = blobs((8,) * len(LONG))
    data = Data.of(made.vectors, np.repeat(LONG, 8))
    texts = ["Why has my balance not changed after I paid a cheque in?"] * len(data.ids)
    begin(client, data, attributes={"text": texts}, classes=[*LONG, "unseen"])
    client.submit_labels("c", data.labels_of(data.ids[:-20]))
    label_rounds(client, data, 1)
    page.goto(f"http://{service.addresses.http}/")
    assert_readable(page)
    page.get_by_role("link", name="c", exact=True).click()
    page.wait_for_selector(".predicted bdi")
    assert_readable(settled(page))


def test_the_reports_confusions_fit_their_cards_and_share_a_scale(page):
    vectors = blobs((10,) * len(LONG), spread=0.8).vectors
    options = {"seeds": 1, "size": 30, "displays": 2, "classifier": "logistic"}
    page.set_content(as_html(simulate(vectors, np.repeat(LONG, 10), ["random", "auto"], **options)))
    assert_readable(page)
    rows = page.locator(".mistakes tr").all()
    scales = [
        row.locator("rect").bounding_box()["width"]
        / float(row.locator("td").last.inner_text()[:-1])
        for row in rows
    ]
    assert len(rows) == 20
    assert scales == pytest.approx([scales[0]] * 20, rel=0.02)


def test_a_page_on_another_origin_can_neither_call_nor_read(service, client, page, elsewhere):
    home = f"http://{service.addresses.http}"
    begin(client, blobs((10, 10)), "private")
    for host in ("127.0.0.1", REBOUND):
        page.goto(f"http://{host}:{elsewhere}/")
        for options in (JSON_POST, JSON_POST | {"mode": "no-cors"}):
            assert page.evaluate(FETCH, [home + CREATE, options]) == "blocked"
        for path in ("/", "/campaign?name=private", "/metrics"):
            assert page.evaluate(FETCH, [home + path, {}]) == "blocked"
        page.set_content(
            f'<iframe src="{home}/"></iframe><a href="{home}/">link</a>'
            f'<form method="post" enctype="text/plain" action="{home}{CREATE}">'
            """<input name='{"dim": 2, "pool": "planted' value='"}'><button>go</button></form>"""
        )
        assert "private" not in page.frames[1].content()
        with page.expect_popup() as followed:
            page.evaluate("Object.assign(document.links[0], {target: '_blank'}).click()")
        expect(followed.value.get_by_role("link", name="private")).to_be_visible(timeout=60_000)
        with page.expect_response(home + CREATE) as posted:
            page.click("button")
        assert posted.value.status == 403
    assert [pool.name for pool in client.list_pools()] == ["private"]


def test_a_name_pointed_at_loopback_gets_nothing(service, client, browser):
    begin(client, blobs((10, 10)), "private")
    port = service.addresses.http.rpartition(":")[2]
    with browser.new_context(bypass_csp=True) as context:  # as its owner's own page would have none
        page = context.new_page()
        for host, status in ((REBOUND, 403), ("localhost", 200)):
            page.goto(f"http://{host}:{port}/healthz")
            assert page.evaluate(FETCH, [CREATE, JSON_POST])[0] == status
            assert ("private" in page.evaluate(FETCH, ["/", {}])[1]) == (status == 200)
