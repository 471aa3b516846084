"""The draws that the papers and their baselines use."""

from collections.abc import Iterator

import numpy as np

from pickwise.arrays import Floats, blocks
from pickwise.selection.draws.process import sharing_cells
from pickwise.selection.draws.slots import Candidates, Known, Slots
from pickwise.threads import parallel

_MOST_LABELS = 16_384  # beyond this, only those in the candidates' own cells count


def _greedy(slots: Slots, merit: Floats | float) -> Iterator[float]:
    while (index := slots.best(merit)) is not None:
        slots.take(index)
        yield 0.0


def top(candidates: Candidates, known: Known, slots: Slots) -> Iterator[float]:
    """The largest memberships: the display paper's rule."""
    return _greedy(slots, 1e-12 * slots.rng.random(len(candidates.items)))  # ties fall at random


def in_sampled_order(candidates: Candidates, known: Known, slots: Slots) -> Iterator[float]:
    """A sample from the membership, without replacement."""
    return _greedy(slots, candidates.noise)


def farthest_first(candidates: Candidates, known: Known, slots: Slots) -> Iterator[float]:
    """The candidate farthest from all that is labelled, leased or already picked."""
    items = candidates.items
    nearest = np.full(len(items), 1e30, "f4")

    def account_for(vectors: Floats) -> None:
        def distances(part: slice) -> Floats:
            return np.asarray(items.squared_distances(vectors[part]).min(axis=1))

        for found in parallel(distances, list(blocks(len(vectors), 512))):
            np.minimum(nearest, found, out=nearest)

    account_for(known.labelled[sharing_cells(known.labelled, items, _MOST_LABELS)].vectors)
    account_for(known.leased.vectors)
    while (index := slots.best(np.log(nearest + 1e-12), strength=1e-9)) is not None:
        slots.take(index)
        account_for(items.vectors[index : index + 1])
        yield 0.0
