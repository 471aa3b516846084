import html
import re
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import httpx
import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from pickwise.api.handlers import HANDLERS
from pickwise.api.page import figures, pages, pool_map
from pickwise.api.page.background import Background
from pickwise.api.page.picks import explain_picks
from pickwise.api.page.pool_map import map_pool
from pickwise.errors import DamagedError
from pickwise.pool.cache import Cache
from pickwise.store.redis import RedisStore
from pickwise_client import REJECT, SKIP, UNAVAILABLE
from support.pages import settled, words
from support.pools import Data, begin, blobs, label_rounds
from support.processes import wait_until
from support.service import running


@pytest.fixture(autouse=True)
def no_rest(monkeypatch):
    monkeypatch.setattr(pages, "DIAGNOSIS_REST", 0)


def test_the_page_shows_what_the_api_says(client, http):
    data = blobs((16, 16, 16), spread=0.8)
    begin(client, data, budget=120, classes=["0", "1", "2", "unseen"])
    last = label_rounds(client, data, 3)[-1]
    text, diagnosis = settled(http), client.diagnose("c")
    assert "Labelled items 30 62.5% of the pool" in text
    assert "Budget used 25% Labels 30 of 120" in text
    assert f"Estimated accuracy {100 * diagnosis.accuracy.estimate:.3g}%" in text
    assert "Classes without a label unseen" in text
    assert diagnosis.advice[0] in text
    assert f"{100 * diagnosis.accuracy.unlabelled:.3g}% on the unlabelled items" in text
    rows = (
        f"{score.name} {score.labels} {score.precision:.0%} {score.recall:.0%} {score.f1:.0%}"
        for score in sorted(diagnosis.class_scores, key=lambda score: score.f1)
    )
    assert f"F1 {' '.join(rows)} Estimates for each class" in text
    assert "five labels or more: 3 of 4." in text
    balance = text.partition("Class balance")[2].partition("4 classes, 1 without")[0].split()
    counts = dict(zip(balance[::2], map(int, balance[1::2]), strict=True))
    assert counts == {"unseen": 0, **client.get_campaign("c").class_counts}
    assert re.findall(r"\bi\d+", text.partition("Why the last")[2]) == last.ids


def test_the_advice_follows_whatever_it_depends_on(client, http, clock):
    def advises(verdict):
        advice = client.diagnose("c").advice
        assert advice[0].startswith(verdict)
        assert f"Diagnosis {' '.join(advice)} Enough labels" in settled(http)

    data = blobs((10, 10))
    begin(client, data, cost_budget=6.5)
    client.submit_labels("c", data.labels_of(data.ids[:5]))
    advises("Go on")
    client.update_campaign("c", cost_budget=5.5)
    advises("Stop")
    client.add_items("c", data.ids[5:6], attributes={"cost": [0.5]})
    advises("Go on")
    client.update_campaign("c", cost_budget=0, classes=["0", "1", "it's"])
    advises("Go on")
    client.submit_labels("c", dict.fromkeys(data.ids[5:], UNAVAILABLE))
    advises("Stop")
    client.remove_items("c", data.ids[:1])
    client.add_items("c", ["new"], data.vectors[-1:] + 1)  # the pool's size is as it was
    advises("Go on")

    client.delete_campaign("c")
    client.create_campaign("c", pool="c", cost_budget=5, display_cost=3)
    for end in (partial(client.release_lease, "c", 1), partial(setattr, clock, "now", 2e9)):
        client.select_display("c", size=2)
        advises("Go on")
        end()
        advises("Stop")  # what is left pays for no other display
        client.update_campaign("c", cost_budget=8)


def test_removed_items_are_no_share_of_the_pool(client, http):
    data = blobs((30, 30))
    begin(client, data)
    client.submit_labels("c", data.labels_of(data.ids[:30]))
    assert "Labelled items 30 50% of the pool Budget" in settled(http)
    client.remove_items("c", data.ids[:30])
    assert "Labelled items 30 0% of the pool, not counting 30 that left it" in settled(http)


def test_the_last_display_shows_texts_and_everyones_answers(client, http):
    data = blobs((10, 10))
    begin(client, data, attributes={"text": [f"<i>it's {item}" for item in data.ids]})
    first, second = client.select_display("c", size=2).ids
    client.submit_labels("c", {first: SKIP}, annotator="ana")
    client.submit_labels("c", {first: "cat"}, annotator="ben")
    client.submit_labels("c", {first: SKIP}, annotator="label-studio-3fa2c1:label 1-1-1-a")
    client.submit_labels("c", {second: "dog"})
    assert re.search(
        f"{first} <i>it's {first} .* \\(skipped\\) by ana cat by ben"
        f" {second} <i>it's {second} .* dog (?!by)",
        settled(http),
    )


def test_a_search_for_a_class_says_so_and_gives_the_chance(service, client):
    data = blobs((20, 20))
    begin(client, data)
    label_rounds(client, data, 1)
    client.select_display("c", size=3, wanted_class="1")
    picks = explain_picks(service.engine.campaign("c")).picks
    assert len(picks) == 3
    for pick in picks:
        assert "the class that was asked for" in pick.reason
        assert pick.usabilities == [pytest.approx(dict(pick.likeliest)["1"], abs=1e-3)]


def test_a_slow_diagnosis_holds_up_no_page_and_runs_once_for_all(client, http, monkeypatch):
    data, may_end, runs, real = blobs((10, 10)), threading.Event(), [], HANDLERS["Diagnose"]
    begin(client, data)
    settled(http)

    def slow(call, request):
        runs.append(request)
        assert may_end.wait(60)
        return real(call, request)

    monkeypatch.setitem(HANDLERS, "Diagnose", slow)
    label_rounds(client, data, 1)
    for _ in range(3):
        text = words(http.get("/campaign?name=c"))
        assert "Labelled items 10" in text
        assert "As of 0 labels" in text
    may_end.set()
    assert "As of" not in settled(http)
    assert len(runs) == 1


def test_an_item_that_another_replica_erased_is_never_shown(tmp_path, redis_server, monkeypatch):
    with (
        running(tmp_path / "data", RedisStore(redis_server.url)) as one,
        running(tmp_path / "data", RedisStore(redis_server.url)) as other,
        httpx.Client(base_url=f"http://{one.addresses.http}", verify=False) as http,
    ):
        begin(one.client, blobs((10, 10), prefix="private-"))
        (item,) = one.client.select_display("c", size=1).ids
        assert item in settled(http)
        with monkeypatch.context() as apart:  # as in another process
            apart.setattr("pickwise.engine.engine.CACHE", Cache())
            other.client.erase_items("c", [item])
        busy = threading.Event()
        for part in ("measure_progress", "explain_picks", "map_pool"):
            monkeypatch.setattr(pages, part, lambda _: busy.wait() and None)
        try:
            assert item not in words(http.get("/campaign", params={"name": "c"}))
        finally:
            busy.set()


def test_a_part_that_fails_says_why_and_is_tried_again(client, http, monkeypatch):
    def damaged(campaign):
        raise DamagedError("a segment is missing")

    begin(client, blobs((10, 10)))
    with monkeypatch.context() as patch:
        patch.setattr(pages, "map_pool", damaged)
        wait_until(lambda: "Not available: a segment is" in words(http.get("/campaign?name=c")))
    wait_until(lambda: "Similar items" in words(http.get("/campaign?name=c")))


def test_background_work_rests_in_proportion_to_its_length(clock):
    def work():
        clock.now += 2
        return clock.now

    with ThreadPoolExecutor(1) as threads:
        part = Background(threads, 9, clock)
        wait(part.renew("old", work))
        clock.now += 17
        assert not part.renew("new", work)
        clock.now += 2
        assert not part.renew("old", work)
        wait(part.renew("new", work))
        assert part.result.value == clock.now


@pytest.mark.parametrize(
    ("vectors", "strategy"),
    [
        (np.ones((1, 3)), "auto"),
        (np.zeros((60, 4)), "random"),
        (np.arange(70.0)[:, None], "rl-discrete"),
        (np.eye(3), "maxmin"),
    ],
    ids=["one item", "copies", "one dimension", "three items"],
)
def test_odd_pools_have_a_page_from_empty_to_emptied(client, http, vectors, strategy):
    data = Data.of(vectors, np.arange(len(vectors)) % 2)
    client.create_pool("c", dim=vectors.shape[1], geometry="features")
    client.create_campaign("c", pool="c", strategy=strategy)
    assert "The pool has no items" in settled(http)
    client.add_items("c", data.ids, data.vectors)
    label_rounds(client, data, 2, size=2)
    assert "Similar items" in settled(http)
    assert "nan" not in http.get("/campaign?name=c").text.split("<main>")[1].replace("minant", "")
    client.remove_items("c", data.ids)
    assert "The pool has no items" in settled(http)


def test_hundreds_of_classes_are_cut_to_the_largest_and_smallest(client, http):
    data = blobs((10, 10))
    begin(client, data, classes=["0", "1", *(f"k{n:03}" for n in range(300))])
    client.submit_labels("c", data.truth)
    balance = settled(http).partition("Class balance")[2]
    assert "100 smallest of 302 classes, 300 without a label" in balance
    assert ("k299" in balance, "k150" in balance) == (True, False)
    assert re.search("Classes without a label 300 classes k000 .* k199 and 100 more", settled(http))


def test_with_77_classes_each_missing_one_is_listed_and_has_a_bar(client, http):
    data, missing = blobs((2,) * 62), [f"k{number:02}" for number in range(15)]
    begin(client, data, classes=[*map(str, range(62)), *missing])
    client.submit_labels("c", data.truth)
    text = settled(http)
    assert f"Classes without a label 15 classes {' , '.join(missing)} Scarce classes 62" in text
    assert " ".join(f"{name} 0" for name in missing) + " 77 classes, 15 without a label" in text


def test_a_long_table_of_scores_keeps_the_worst_and_gives_the_total(client, http, monkeypatch):
    monkeypatch.setattr(figures, "MOST_CLASSES", 2)
    data = blobs((12,) * 4, spread=1.5)
    begin(client, data)
    client.submit_labels("c", data.truth)
    worst = sorted(client.diagnose("c").class_scores, key=lambda score: score.f1)[:2]
    table, _, note = settled(http).partition("Recall F1")[2].partition("Estimates for")
    assert table.split()[::5] == [score.name for score in worst]
    assert "4 of 4. The lowest F1 comes first, and the worst 2 are shown." in note


def test_a_class_keeps_its_colour_as_others_come_and_grow(client, http):
    def colours():
        page = http.get("/campaign?name=c").text
        return dict(re.findall(r'<th><bdi>(\d+)</bdi></th><td><svg[^>]*><rect class="(\w+)"', page))

    data = blobs((3,) * 16)
    begin(client, data)
    client.submit_labels("c", data.labels_of(data.first("8") + data.first("9")))
    before = colours()
    assert len(set(before.values())) == 2
    client.submit_labels("c", {i: name for i, name in data.truth.items() if name not in before})
    assert before.items() < colours().items()


@pytest.mark.parametrize("exact_items", [8192, 100], ids=["small", "large"])
def test_the_map_puts_items_beside_the_labelled_items_of_their_class(tmp_path, exact_items):
    data = blobs((60,) * 5, dim=16)
    with running(tmp_path, exact_items=exact_items) as service:
        begin(service.client, data)
        label_rounds(service.client, data, 2)
        display = service.client.select_display("c", size=30)
        service.client.remove_items("c", display.ids[:1])
        found = map_pool(service.engine.campaign("c"))
        labels = service.client.labels("c")
    assert {i: name for name, placed in found.labelled.items() for i in placed.ids} == labels
    assert found.displayed.ids == display.ids[1:]
    assert len(found.sample) == 299
    nearest = KNeighborsClassifier(1).fit(
        np.vstack([placed.xy for placed in found.labelled.values()]),
        [name for name, placed in found.labelled.items() for _ in placed.ids],
    )
    assert nearest.predict(found.displayed.xy).tolist() == [data.truth[i] for i in display.ids[1:]]


def test_a_crowded_map_keeps_the_rare_class(service, client, monkeypatch):
    monkeypatch.setattr(pool_map, "MOST_LABELLED", 10)
    data = blobs((2, 40))
    begin(client, data)
    client.submit_labels("c", data.truth)
    found = map_pool(service.engine.campaign("c"))
    assert {name: len(placed.ids) for name, placed in found.labelled.items()} == {"0": 2, "1": 8}
    assert not found.is_whole


def test_each_pick_has_its_reason_usabilities_and_answer(service, client):
    data = blobs(spread=1)
    begin(client, data, audit_share=0.2)
    label_rounds(client, data, 2)
    ids = client.select_display("c", size=10, annotator="a").ids
    client.submit_labels("c", {ids[0]: "1", ids[1]: SKIP, ids[2]: REJECT}, annotator="a")
    found = explain_picks(service.engine.campaign("c"))
    assert [pick.id for pick in found.picks] == ids
    said = [[("a", answer)] for answer in ("1", "(skipped)", "(rejected)")]
    assert [pick.answers for pick in found.picks[:4]] == [*said, []]
    chosen = [pick for pick in found.picks if "audit" not in pick.reason]
    assert len(chosen) == 8
    terms = list(found.terms)
    for pick in chosen:
        (_, first), (_, second) = pick.likeliest
        margin = pick.usabilities[terms.index("margin")]
        assert margin == pytest.approx(1 - (first - second), abs=1e-3)
    contributions = np.array([pick.contributions for pick in chosen])
    leads = contributions - contributions.mean(axis=0)
    item, term = np.unravel_index(leads.argmax(), leads.shape)
    assert chosen[item].reason.endswith(f"({terms[term]})")


def test_watching_a_campaign_changes_none_of_its_displays(client, http):
    data = blobs((16, 16, 16), spread=0.8)
    begin(client, data, "unwatched")
    begin(client, data)
    for expected in label_rounds(client, data, 4, name="unwatched"):
        settled(http)
        assert label_rounds(client, data, 1)[0].ids == expected.ids


def test_an_unknown_campaign_is_named(http):
    reply = http.get("/campaign", params={"name": "<i>"})
    assert reply.status_code == 404
    assert "&lt;i&gt;" in reply.text
    reply = http.get("/campaign", params={"name": 'it\'s "a\\b"'})
    assert 'it\'s "a\\b"' in html.unescape(reply.text)


def test_an_empty_list_gives_the_next_step(client, http):
    assert "pickwise import" in words(http.get("/"))
    client.create_pool("p", dim=2)
    text = words(http.get("/"))
    assert ("pickwise import" in text, "pickwise campaign create" in text) == (False, True)


def test_a_token_whose_scope_matches_nothing_is_told_so(client, locked):
    begin(client, blobs((10, 10)), "hidden")
    text = words(httpx.get(f"http://{locked}/", auth=("", "secret")))
    assert "No campaign is in this token's scope" in text
    assert text.endswith("Campaigns in its scope: c")


def test_a_token_opens_only_the_pages_in_its_scope(client, locked):
    begin(client, blobs((10, 10)))
    begin(client, blobs((10, 10)), "hidden")
    with httpx.Client(base_url=f"http://{locked}", headers={"host": "pickwise.test"}) as http:
        for path in ("/", "/campaign?name=c"):
            for auth in (None, ("", "wrong")):
                assert http.get(path, auth=auth).headers["www-authenticate"].startswith("Basic")
            assert "hidden" not in words(http.get(path, auth=("", "secret")))
        assert http.get("/campaign?name=hidden", auth=("", "secret")).status_code == 403
