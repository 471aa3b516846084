"""Random sequences of calls, restarts and waits, against a model made of dictionaries."""

import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from pickwise.campaign.snapshots import encode_state
from pickwise.store.redis import RedisStore
from pickwise.store.sqlite import SqliteStore
from pickwise_client import REJECT, SKIP, UNAVAILABLE, WITHDRAW, PickwiseError
from support.annotators import look_at
from support.service import running

IDS = ["007", "7", "NA", "a/b", "森", "=1+1", *"abcdef"]
VECTORS = np.random.default_rng(0).standard_normal((len(IDS), 2, 3)).astype("f4")  # two for each id
NO_LABELS = {"skip": SKIP, "reject": REJECT, "unavailable": UNAVAILABLE, "withdraw": WITHDRAW}
VOTES = ["cat", "dog", "reject"]
annotators = st.sampled_from(["", "ann", "bo"])
lease_lengths = st.sampled_from([10_000, 50_000])  # never near a multiple of WAIT
WAIT = 13_000


def refusal(call):
    with pytest.raises(PickwiseError) as error:
        call()
    return error.value.code


def filter_made(requests):
    return [(index, made) for index, made in enumerate(requests) if made]


class Api(RuleBasedStateMachine):
    def __init__(self, open_store):
        super().__init__()
        self.scratch, self.open_store = tempfile.TemporaryDirectory(), open_store
        self.stack, self.now = ExitStack(), 0
        self.versions, self.alive, self.has_erased = {}, set(), False
        self.start()
        self.client.create_pool("p", dim=3)

    def start(self):
        folder = Path(self.scratch.name)
        store = self.open_store(folder)
        read = store.read

        def read_later(*arguments):
            tail = read(*arguments)
            return tail._replace(now=tail.now + self.now)

        store.read = read_later
        service = self.stack.enter_context(running(folder, store))
        self.engine, self.client = service.engine, service.client

    def teardown(self):
        self.stack.close()
        self.scratch.cleanup()

    def holders(self, item):
        return [who for who, end, items in self.leases.values() if end > self.now and item in items]

    def voters(self, item):
        return [who for (it, who), given in self.answers.items() if it == item and given in VOTES]

    def takers(self, item):
        return self.holders(item) + self.voters(item)

    def is_open(self, item, annotator):
        given = {who: answer for (it, who), answer in self.answers.items() if it == item}
        barred = "unavailable" in given.values() or annotator in (*given, *self.holders(item))
        return not (barred or item in self.finals) and len(self.takers(item)) < self.labels_per_item

    def once(self, method, *arguments, **options):
        """Makes a call that `repeat_an_earlier_request` may make again."""
        options["request_id"] = f"request-{len(self.requests)}"
        answer = getattr(self.client, method)("c", *arguments, **options)
        shown = (answer.number, list(answer.ids)) if method == "select_display" else None
        changed = shown is None or answer.ids
        self.requests.append((method, arguments, options, shown) if changed else None)
        return answer

    @initialize(
        items=st.sampled_from([8, 0, 3]),
        labels_per_item=st.integers(1, 3),
        strategy=st.sampled_from(["auto", "random", "rl-discrete"]),
    )
    def begin(self, items, labels_per_item, strategy):
        self.add(dict.fromkeys(IDS[:items], 0), replace=False)
        self.client.create_campaign("c", "p", strategy, labels_per_item=labels_per_item)
        self.labels_per_item, self.budget = labels_per_item, 0
        self.answers, self.leases, self.requests = {}, {}, []
        self.finals = set()

    @precondition(lambda self: len(self.requests) > 8)
    @rule(labels_per_item=st.integers(1, 3))
    def begin_again(self, labels_per_item):
        assert refusal(lambda: self.client.delete_pool("p")) == "FAILED_PRECONDITION"
        self.client.delete_campaign("c")
        self.begin(0, labels_per_item, "auto")

    @rule(
        versions=st.dictionaries(st.sampled_from(IDS), st.integers(0, 1), max_size=4),
        replace=st.booleans(),
    )
    def add(self, versions, replace):
        def call():
            vectors = VECTORS[list(map(IDS.index, versions)), list(versions.values())]
            return self.client.add_items("p", versions, vectors, replace=replace)

        if not replace and any(self.versions.get(k, v) != v for k, v in versions.items()):
            assert refusal(call) == "ALREADY_EXISTS"
        else:
            assert call().added == len(versions.keys() - self.alive)
            self.versions |= versions
            self.alive |= versions.keys()

    @rule(item=st.sampled_from(IDS))
    def remove(self, item):
        if item in self.versions or self.has_erased:
            assert self.client.remove_items("p", [item]) == (item in self.alive)
            self.alive.discard(item)
        else:
            assert refusal(lambda: self.client.remove_items("p", [item])) == "NOT_FOUND"

    @rule(item=st.sampled_from(IDS))
    def erase(self, item):
        assert self.client.erase_items("p", [item]) == (item in self.versions)
        self.has_erased |= self.versions.pop(item, None) is not None
        self.answers = {key: given for key, given in self.answers.items() if key[0] != item}
        for items in (self.alive, self.finals, *(lease[2] for lease in self.leases.values())):
            items.discard(item)
        for index, (method, arguments, _, shown) in filter_made(self.requests):
            if shown and item in shown[1]:
                shown[1].remove(item)
            elif method == "submit_labels" and item in arguments[0]:
                self.requests[index] = None

    @rule()
    def compact(self):
        self.engine.campaign("c").compactor.compact()

    @precondition(lambda self: self.versions)
    @rule(data=st.data(), given=st.sampled_from(VOTES))
    def settle(self, data, given):
        item = data.draw(st.sampled_from(list(self.versions)))
        self.once(
            "submit_labels", {item: NO_LABELS.get(given, given)}, annotator="lead", final=True
        )
        self.answers[item, "lead"] = given
        self.finals.add(item)
        for _, _, items in self.leases.values():
            items.discard(item)

    @precondition(lambda self: {"cat", "dog"} <= set(self.answers.values()))
    @rule()
    def swap_classes(self):
        self.once("map_classes", names := {"cat": "dog", "dog": "cat"})
        self.answers = {key: names.get(given, given) for key, given in self.answers.items()}

    @rule()
    def clone(self):
        self.client.clone_campaign("c", "copy")
        assert look_at(self.client, "copy").answers == self.answers
        assert self.client.labels("copy") == self.client.labels("c")
        self.client.delete_campaign("copy")

    @rule(annotator=annotators, size=st.integers(1, 5), seconds=lease_lengths)
    def select(self, annotator, size, seconds):
        offered = {item for item in self.alive if self.is_open(item, annotator)}
        left = self.budget - sum(len(self.takers(item)) for item in IDS) if self.budget else size
        display = self.once("select_display", size, annotator=annotator, lease_seconds=seconds)
        assert len(offered & set(display.ids)) == len(display.ids)
        assert len(display.ids) == max(min(size, len(offered), left), 0)
        assert (display.short_reason is None) == (len(display.ids) == size)
        if display.ids:
            assert display.number == len(self.leases) + 1
            self.leases[display.number] = [annotator, self.now + seconds, set(display.ids)]

    @rule(
        annotator=annotators,
        answers=st.dictionaries(
            st.sampled_from(IDS), st.sampled_from([*VOTES, *NO_LABELS]), min_size=1, max_size=3
        ),
    )
    def submit(self, annotator, answers):
        def call():
            labels = {item: NO_LABELS.get(given, given) for item, given in answers.items()}
            self.once("submit_labels", labels, annotator=annotator)

        if answers.keys() - self.versions.keys():
            assert refusal(call) == "NOT_FOUND"
            return
        call()
        for item, given in answers.items():
            self.answers[item, annotator] = given
            if given == "withdraw":
                del self.answers[item, annotator]
                continue
            done = given == "unavailable" or len(self.voters(item)) >= self.labels_per_item
            for who, _, items in self.leases.values():
                items -= {item} if done or who == annotator else set()

    @precondition(lambda self: self.leases)
    @rule(data=st.data(), given=st.sampled_from(VOTES))
    def label_a_display(self, data, given):
        annotator, _, items = self.leases[data.draw(st.sampled_from(list(self.leases)))]
        if items:
            self.submit(annotator, dict.fromkeys(sorted(items), given))

    @precondition(lambda self: self.leases)
    @rule(data=st.data(), seconds=st.none() | lease_lengths)
    def renew_or_release(self, data, seconds):
        number = data.draw(st.sampled_from(list(self.leases)))
        lease = self.leases[number]
        held = len(lease[2]) if lease[1] > self.now else 0
        if seconds is None:
            assert self.client.release_lease("c", number) == held
            lease[2].clear()
        elif held:
            self.client.renew_lease("c", number, seconds)
            lease[1] = self.now + seconds
        else:
            assert refusal(lambda: self.client.renew_lease("c", number)) == "FAILED_PRECONDITION"

    @precondition(lambda self: any(self.requests))
    @rule(data=st.data())
    def repeat_an_earlier_request(self, data):
        index = data.draw(st.sampled_from([index for index, _ in filter_made(self.requests)]))
        method, arguments, options, first = self.requests[index]
        before = self.client.get_campaign("c")
        again = getattr(self.client, method)("c", *arguments, **options)
        assert first is None or (again.number, again.ids) == first
        assert self.client.get_campaign("c") == before

    @rule(budget=st.sampled_from([0, 4, 12]))
    def set_budget(self, budget):
        self.budget = self.client.update_campaign("c", budget=budget).settings.budget
        assert self.budget == budget

    @rule()
    def wait(self):
        self.now += WAIT

    @rule(after_snapshot=st.booleans())
    def restart(self, after_snapshot):
        before, campaign = self.client.get_campaign("c"), self.engine.campaign("c")
        if after_snapshot:
            snapshot = encode_state(campaign.state, offset := campaign.journal.offset)
            self.engine.store.save_snapshot(campaign.journal.log, snapshot, offset)
        self.stack.close()
        self.start()
        assert self.client.get_campaign("c") == before

    @invariant()
    def the_service_agrees_with_the_model(self):
        found = look_at(self.client, "c")
        assert found.answers == self.answers
        assert found.leased == sum(len(self.holders(item)) for item in IDS)
        labels = Counter(given for given in self.answers.values() if given in ("cat", "dog"))
        assert dict(self.client.get_campaign("c").class_counts) == labels
        assert self.client.get_pool("p").size == len(self.alive)
        stored = self.client.get_items("p", self.versions, with_vectors=True).vectors
        assert stored.tolist() == [
            VECTORS[IDS.index(k), v].tolist() for k, v in self.versions.items()
        ]


@pytest.mark.parametrize("runs", [6, pytest.param(50, marks=pytest.mark.slow)])
def test_any_sequence_of_calls_and_restarts_agrees_with_the_model(request, store_kind, runs):
    def machine():
        if store_kind == "sqlite":
            return Api(SqliteStore)
        server = request.getfixturevalue("redis_server")
        with server.connect() as redis:
            redis.flushall()
        return Api(lambda _: RedisStore(server.url))

    options = settings(
        max_examples=runs,
        stateful_step_count=40,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],  # shrinking would start a server for each attempt
    )
    run_state_machine_as_test(machine, settings=options)
