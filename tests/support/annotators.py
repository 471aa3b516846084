"""Simulated annotators who repeat each call, on any replica, until it is answered."""

import math
import random
import threading
import time
import uuid

import numpy as np

from pickwise_client import SKIP, PickwiseError
from support.history import Found, Lease

POOL = "pool"
_CENTRES = np.random.default_rng(0).standard_normal((4, 8))
_BRIEF_LEASE = 1.0


def class_of(item):
    return f"class-{int(item) % len(_CENTRES)}"


class Calls:
    def __init__(self, clients):
        self.clients = clients
        self.answered = threading.Semaphore(0)
        self.last_sent = {}  # by request id, of the calls that had to be repeated

    def insist(self, rng, method, *arguments, **options):
        deadline = time.monotonic() + 600
        while True:
            try:
                answer = getattr(rng.choice(self.clients), method)(*arguments, **options)
            except PickwiseError as error:
                if error.code != "UNAVAILABLE" or time.monotonic() > deadline:
                    raise
                time.sleep(rng.uniform(0.05, 0.5))
                self.last_sent[options.get("request_id")] = time.time()
            else:
                self.answered.release()
                return answer


class Uploader:
    def __init__(self, calls, history, seed):
        self._calls, self._items, self._rng = calls, history.items, random.Random(seed)

    def work(self, count=20):
        numbers = np.arange(len(self._items), len(self._items) + count)
        noise = np.random.default_rng(numbers[0]).standard_normal((count, _CENTRES.shape[1]))
        ids, vectors = list(map(str, numbers)), _CENTRES[numbers % len(_CENTRES)] + noise / 2
        self._calls.insist(self._rng, "add_items", POOL, ids, vectors)
        self._items.update(zip(ids, map(bytes, vectors.astype("<f4")), strict=True))


class Annotator:
    def __init__(self, calls, campaign, told, name, seed):
        self._calls, self._campaign, self._told, self._name = calls, campaign, told, name
        self._rng = random.Random(f"{seed} {name}")

    def work(self):
        """Takes a display, and labels it, gives it back, keeps it or lets it expire."""
        rng = self._rng
        (plan,) = rng.choices(["label", "release", "keep", "expire"], [16, 2, 1, 1])
        seconds = _BRIEF_LEASE if plan == "expire" else 86_400
        display = self._write("select_display", rng.randint(1, 3), lease_seconds=seconds)
        assert display.ids, display.short_reason
        until = dict.fromkeys(display.ids, display.expires_at.timestamp())
        self._told.leases.append(Lease(display.number, self._name, time.time(), until))
        if plan == "release":
            until.update(dict.fromkeys(until, time.time()))
            self._calls.insist(rng, "release_lease", self._campaign, display)
        elif plan == "label":
            skipped = [item for item in display.ids if rng.random() < 0.1]
            labels = {item: class_of(item) for item in display.ids if item not in skipped}
            until.update(dict.fromkeys(skipped, time.time()) | dict.fromkeys(labels, math.inf))
            if rng.random() < 0.3:
                self.answer(dict.fromkeys(labels, "class-0"))  # a slip, put right next
            self.answer(labels | dict.fromkeys(skipped, "skip"))
            least = len(self._told.votes)
            seen = self._calls.insist(rng, "get_campaign", self._campaign).labels
            self._told.counts.append((least, seen))

    def answer(self, answers):
        self._write("submit_labels", {k: SKIP if v == "skip" else v for k, v in answers.items()})
        self._told.answers.update({(item, self._name): given for item, given in answers.items()})

    def _write(self, method, *arguments, **options):
        options |= {"annotator": self._name, "request_id": uuid.uuid4().hex}
        return self._calls.insist(self._rng, method, self._campaign, *arguments, **options)


def outlast_brief_leases():
    time.sleep(_BRIEF_LEASE)


def look_at(client, campaign):
    summary = client.get_campaign(campaign)
    answers = {
        (item.id, vote.annotator): vote.answer.label.class_name or vote.answer.WhichOneof("outcome")
        for item in client.labelled_items(campaign)
        for vote in item.votes
    }
    return Found(answers, summary.displays, summary.leased, dict(summary.weights))
