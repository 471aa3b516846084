"""The pass that skips items, against the one that scores them all."""

import math

import numpy as np
import pytest
from scipy import stats

from pickwise.selection import poolwide
from pickwise.selection.waves import Wave
from pickwise.terms import Family, Scale, Term
from pickwise_client import Strategy
from support.pools import Data, begin, blobs
from support.service import running
from support.shortlists import passes

ITEMS = 40_000
SCORED = []


class Given(Term):
    """The attribute `worth`, with no ceiling."""

    name, family, scale = "given", Family.ORACLE, Scale.USABILITY

    def attributes(self):
        return ("worth",)

    def score(self, items, context):
        if (np.diff(items.rows) > 0).all():  # not the pool's sample, which is shuffled
            SCORED.append(len(items))
        return items.attribute("worth")


class Bounded(Given):
    name = "bounded"

    def score_ceiling(self, context):
        return 1


class Doubled(Bounded):
    name = "doubled"

    def score(self, items, context):
        return 2 * super().score(items, context)


@pytest.fixture
def service(tmp_path, monkeypatch):
    for module in ("state", "view"):
        monkeypatch.setattr(f"pickwise.pool.{module}.shard_rows", lambda dim: 9000)
    with running(tmp_path, plugins=[Given, Bounded, Doubled]) as service:
        yield service


def start(service, worth, term="bounded", draw="coverage"):
    """A pool along a line, so that the clusters are runs of rows."""
    data = Data.of(np.linspace(-1, 1, ITEMS)[:, None], [0] * ITEMS)
    strategy = Strategy([term], policy="frozen", draw=draw)
    begin(service.client, data, "c", "features", {"worth": worth}, strategy=strategy)
    SCORED.clear()


def whole(monkeypatch):
    monkeypatch.setattr(poolwide, "_LEAST_TO_SKIP", math.inf)


def test_waves_give_every_item_an_exponential_time():
    times = np.full(50_000, np.inf)
    for number, (first, last) in enumerate([(0, 0.02), (0.02, 0.5), (0.5, math.inf)]):
        positions, found = Wave(1, number, first, last).draw(0, len(times))
        assert (np.diff(positions) > 0).all() and first <= found.min() <= found.max() <= last
        times[positions] = np.minimum(times[positions], found)
    for some in (times, times[:5000], times[-5000:]):
        assert stats.kstest(some, "expon").pvalue > 0.001
    assert stats.kstest(times[times < 0.02] / 0.02, "uniform").pvalue > 0.001


@pytest.mark.parametrize("spare", [poolwide._SPARE, 1.01], ids=["as it is", "in many waves"])
@pytest.mark.parametrize("alpha", [0.0, 0.1, 1.0])
def test_shortlists_are_distributed_as_the_whole_passs_are(service, monkeypatch, alpha, spare):
    """Worth differs within each cluster, and tenfold between the two halves of the pool."""
    monkeypatch.setattr(poolwide, "_SPARE", spare)
    level, half = np.arange(ITEMS) % 4, np.arange(ITEMS) * 2 // ITEMS
    start(service, np.array([0.02, 0.1, 0.4, 1])[level] * np.array([0.1, 1])[half])
    closed, run = np.arange(0, ITEMS, 5), passes(service)

    def draw(seeds):
        SCORED.clear()
        found = [run(closed, count=100, alpha=alpha, seed=seed) for seed in seeds]
        rows = np.array([one.rows for one in found])
        assert all(len(set(shortlist)) == 100 for shortlist in rows)
        assert not np.isin(rows, closed).any()
        kinds = np.bincount((4 * half + level)[rows].ravel(), minlength=8)
        return kinds, [one.keys[-1] for one in found], sum(SCORED) / len(found)

    kinds, last_keys, scored = draw(range(120))
    whole(monkeypatch)
    whole_kinds, whole_last_keys, whole_scored = draw(range(120, 240))
    assert whole_scored >= 0.8 * ITEMS > 5 * scored
    assert stats.chi2_contingency([kinds, whole_kinds]).pvalue > 0.001
    assert stats.ks_2samp(last_keys, whole_last_keys).pvalue > 0.001


def test_no_skipped_item_would_have_been_shortlisted(service, monkeypatch):
    """The same noise, and then a last wave that holds every item."""
    start(service, np.random.default_rng(0).random(ITEMS) ** 8)
    run, draw, waves = passes(service), Wave.draw, []
    monkeypatch.setattr(Wave, "draw", lambda wave, *a: waves.append(wave) or draw(wave, *a))
    worth = np.random.default_rng(0).random(ITEMS) ** 8
    for seed in range(20):
        waves.clear()
        found, times = run(count=100, alpha=0.0, seed=seed), np.full(ITEMS, np.inf)
        assert waves[-1].stop < 0.1
        for wave in {*waves, Wave(seed, 99, waves[-1].stop, math.inf)}:
            for first in range(0, ITEMS, 9000):
                positions, drawn = draw(wave, first, min(9000, ITEMS - first))
                np.minimum.at(times, first + positions, drawn)
        assert set(found.rows) == set(np.argsort(times / (worth + 1e-6))[:100])


def test_every_item_of_a_rare_kind_is_found(service):
    rare = np.random.default_rng(0).choice(ITEMS, 30, replace=False)
    start(service, np.isin(np.arange(ITEMS), rare) * 1.0)
    assert set(service.client.select_display("c", 30).ids) == {f"i{row}" for row in rare}


def test_a_long_pass_is_cut_short_and_its_chances_still_add_up_to_the_pool(service):
    """A few items are worth 300 times the rest, so an exact pass would score them all."""
    worth = np.where(np.arange(ITEMS) % 2000 == 0, 1, 1 / 300)
    start(service, worth)
    found = [passes(service)(count=100, alpha=0.0, seed=seed) for seed in range(150)]
    assert sum(SCORED) / len(found) < ITEMS / 4
    rows = np.concatenate([one.rows for one in found])
    chances = np.concatenate([one.chances(np.log(worth / worth.sum())[one.rows]) for one in found])
    stood_for = np.bincount(worth[rows] == 1, 1 / chances) / len(found)
    assert stood_for == pytest.approx([ITEMS - 20, 20], rel=0.15)
    assert np.mean(worth[rows] == 1) > 40 * 20 / ITEMS


def test_a_rare_kind_that_could_just_fill_the_shortlist_fills_it(service):
    rare = np.random.default_rng(0).choice(ITEMS, 150, replace=False)
    start(service, np.isin(np.arange(ITEMS), rare) * 1.0)
    assert np.isin(passes(service)(count=100, alpha=0.0, seed=0).rows, rare).sum() >= 95


@pytest.mark.parametrize(
    ("term", "draw", "skips"),
    [
        ("bounded", "coverage", True),
        ("given", "coverage", False),
        ("doubled", "coverage", False),
        ("bounded", "top", False),
    ],
)
def test_only_a_sampled_draw_under_ceilings_skips(service, term, draw, skips):
    start(service, np.linspace(0.5, 1, ITEMS), term, draw)
    display = service.client.select_display("c", 10)
    assert (len(display.ids), display.failed) == (10, {})
    assert sum(SCORED) < ITEMS / 5 if skips else sum(SCORED) >= ITEMS


def test_a_term_that_passes_its_ceiling_is_left_out_by_name(service):
    start(service, np.linspace(0, 2, ITEMS))
    display = service.client.select_display("c", 10)
    assert len(display.ids) == 10
    assert "above its score_ceiling of 1" in display.failed["bounded"]


def test_a_restart_changes_no_later_display(tmp_path):
    data = blobs([ITEMS // 2] * 2, dim=2)
    with running(tmp_path) as service:
        begin(service.client, data, strategy="random", seed=1)
        service.client.create_campaign("twin", "c", "random", seed=1)
        expected = [service.client.select_display("c", 5).ids for _ in range(2)]
        first = service.client.select_display("twin", 5).ids
    with running(tmp_path) as service:
        assert [first, service.client.select_display("twin", 5).ids] == expected


def test_auto_skips_where_classes_overlap_and_picks_as_doubtful_items(service, monkeypatch):
    data = blobs([ITEMS // 4] * 4, spread=2.5)
    begin(service.client, data)
    service.client.submit_labels("c", data.labels_of(data.ids[::100]))
    run, draw, shares = passes(service), Wave.draw, []
    monkeypatch.setattr(Wave, "draw", lambda wave, *a: shares.append(wave.share) or draw(wave, *a))

    def counts(seeds):
        rows = np.concatenate([run(count=100, seed=seed).rows for seed in seeds])
        return np.bincount(tenth[rows], minlength=10)

    best_first = run(count=ITEMS, sampled=False, seed=0)
    tenth = np.empty(ITEMS, int)  # of the membership's mass
    tenth[best_first.rows] = np.minimum(10 * np.cumsum(np.exp(best_first.keys)), 9)
    shares.clear()
    found = counts(range(100))
    assert max(shares) < 0.2
    assert stats.chisquare(found).pvalue > 0.001
