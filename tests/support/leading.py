"""The lead of the fault harness, who settles, renames, clones and erases while others label."""

import random
import uuid

import numpy as np

from pickwise_client import PickwiseError
from support.annotators import POOL
from support.traces import files_with

OWN = "lead"


def _id(number):
    return f"<private id {number}>"


def _text(number):
    return f"<private text {number}>"


class Lead:
    """Its items are removed at once, so that no annotator is shown one. It erases half of them."""

    def __init__(self, calls, campaigns, waves, seed):
        self._calls, self._campaigns, self._rng = calls, campaigns, random.Random(seed)
        self.item_count, self._done = 2 * waves, 0
        self._vectors = np.random.default_rng(seed).standard_normal((2 * waves, 8)).astype("<f4")

    def _call(self, method, *arguments, **options):
        return self._calls.insist(self._rng, method, *arguments, **options)

    def _once(self, method, *arguments, **options):
        return self._call(method, *arguments, request_id=uuid.uuid4().hex, **options)

    def begin(self):
        numbers = range(self.item_count)
        ids, texts = list(map(_id, numbers)), list(map(_text, numbers))
        self._call("create_campaign", OWN, POOL)
        if ids:
            self._call("add_items", POOL, ids, self._vectors, {"text": texts})
            self._once("submit_labels", OWN, dict.fromkeys(ids, "vote"), annotator="voter")
            self._call("remove_items", POOL, ids)

    def work(self):
        if (wave := self._done) == self.item_count // 2:
            return
        erased, kept = _id(2 * wave), _id(2 * wave + 1)
        self._once("submit_labels", OWN, dict.fromkeys([erased, kept], f"name-{wave}"), final=True)
        for campaign in self._campaigns:
            self._once("submit_labels", campaign, {erased: "class-0"}, annotator=OWN)
        self._once("map_classes", OWN, {f"name-{wave}": f"name-{wave + 1}"})
        self._once("clone_campaign", OWN, f"clone-{wave}")
        self._call("erase_items", POOL, [erased])
        if wave:
            self._delete(f"clone-{wave - 1}")
        self._done += 1

    def _delete(self, campaign):
        try:
            self._call("delete_campaign", campaign)
        except PickwiseError as error:  # each try has its own request id
            assert error.code == "NOT_FOUND"

    def faults(self, client):
        done = self._done
        expected = {_id(2 * wave + 1): f"name-{done}" for wave in range(done)}
        expected |= {_id(number): "vote" for number in range(2 * done, self.item_count)}
        for campaign in [OWN, f"clone-{done - 1}"] if done else []:
            if (found := client.labels(campaign)) != expected:
                yield f"{campaign} has {found}, not {expected}"

    def traces(self, folder):
        """Redis does not delete what a rewrite of its files leaves when it is killed."""
        for number in range(0, 2 * self._done, 2):
            traces = _id(number).encode(), _text(number).encode(), bytes(self._vectors[number])
            for path in files_with(folder, *traces):
                if not path.name.startswith("temp-"):
                    yield f"{path} holds erased item {number}"
