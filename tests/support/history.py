"""What annotators were told during a run, and a simple model of what must then be true.

Every call is repeated until it is answered, so the history has no call of unknown outcome.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field


@dataclass
class Lease:
    number: int
    annotator: str
    granted: float  # when the reply came
    until: dict[str, float]  # by item: when the call that gave it up began, or when it expired


@dataclass
class Told:
    """One campaign's acknowledgements."""

    labels_per_item: int
    leases: list[Lease] = field(default_factory=list)
    answers: dict[tuple[str, str], str] = field(default_factory=dict)  # by item and annotator
    counts: list[tuple[int, int]] = field(default_factory=list)  # labels acknowledged, then read

    @property
    def votes(self):
        return [key for key, answer in list(self.answers.items()) if answer != "skip"]


@dataclass
class Found:
    """What one replica says of one campaign at the end."""

    answers: dict[tuple[str, str], str]
    displays: int
    leased: int
    weights: dict[str, float]


@dataclass
class History:
    told: dict[str, Told]
    items: dict[str, bytes] = field(default_factory=dict)
    # At the end. There is a view from each replica, and another from each after all were killed.
    views: list[dict[str, Found]] = field(default_factory=list)
    items_found: list[dict[str, bytes]] = field(default_factory=list)
    published: dict[str, dict[str, float]] = field(default_factory=dict)
    rewards: dict[str, int] = field(default_factory=dict)  # as counted by the policy
    # Items offered for a second vote, whose first holder gave up just before the commit. The
    # weights did not pick these, so they earn no reward.
    unpicked: dict[str, set[str]] = field(default_factory=dict)
    erasure_faults: list[str] = field(default_factory=list)  # as the lead finds them
    ended: float = math.inf


def violations(history):
    """Each way in which the run departed from the model."""
    yield from history.erasure_faults
    for found in history.items_found:
        for item in _differing(history.items, found):
            yield f"item {item} was lost, changed or made up"
    for name, told in history.told.items():
        yield from _overbooked(told)
        yield from (f"stale read of {seen} labels" for least, seen in told.counts if seen < least)
        displayed = {item for lease in told.leases for item in lease.until}
        rewards = len((displayed - history.unpicked[name]) & {item for item, _ in told.votes})
        if history.rewards[name] != rewards:
            yield f"{history.rewards[name]} rewards were counted for {rewards} labelled slots"
        for view in history.views:
            yield from _unlike(told, view[name], history.ended)
            if view[name].weights != history.published[name]:
                yield f"the weights of {name} differ between replicas, restarts or the store"


def _differing(expected, found):
    return sorted(key for key in {*expected, *found} if expected.get(key) != found.get(key))


def _unlike(told, found, now):
    for key in _differing(told.answers, found.answers):
        yield f"answer {key} is {found.answers.get(key)}, not {told.answers.get(key)}"
    if sorted(lease.number for lease in told.leases) != list(range(1, found.displays + 1)):
        yield f"{found.displays} displays are recorded, but {len(told.leases)} were handed out"
    held = sum(
        until > now and (item, lease.annotator) not in told.answers
        for lease in told.leases
        for item, until in lease.until.items()
    )
    if found.leased != held:
        yield f"{found.leased} items are under a lease, not {held}"


def _overbooked(told):
    """An item is certainly taken from the reply that leased it until it is given up, if ever."""
    claims = defaultdict(list)
    for lease in told.leases:
        for item, until in lease.until.items():
            claims[item].append((lease.granted, until, lease.annotator))
    for item, theirs in claims.items():
        for moment, _, _ in theirs:
            holders = Counter(who for since, until, who in theirs if since <= moment < until)
            if holders.total() > min(told.labels_per_item, len(holders)):
                yield f"item {item} was overbooked, to {sorted(holders.elements())}"
