"""The draws that the papers and their baselines use."""

import numpy as np

from pickwise.terms import EVERY_TASK, Candidates, Context, Draw, Floats, Slots, blocks, parallel
from pickwise_plugins.draws.forms import sharing_cells

_MOST_LABELS = 16_384  # beyond this, only those in the candidates' own cells count


class Top(Draw):
    """The largest memberships: the display paper's rule."""

    name = "top"
    tasks = EVERY_TASK
    sampled = False

    def fill(self, slots: Slots, candidates: Candidates, context: Context) -> None:
        tie_break = 1e-12 * slots.rng.random(len(candidates.items))
        while (pick := slots.best(tie_break)) is not None:
            slots.take(pick)


class Sample(Draw):
    """A sample from the membership, without replacement."""

    name = "sample"
    tasks = EVERY_TASK

    def fill(self, slots: Slots, candidates: Candidates, context: Context) -> None:
        while (pick := slots.best(candidates.noise)) is not None:
            slots.take(pick)


class Farthest(Draw):
    """The candidate farthest from all that is labelled, leased or already picked."""

    name = "farthest"
    tasks = EVERY_TASK
    shortlist = 8192
    stream_exploration = 1.0

    def fill(self, slots: Slots, candidates: Candidates, context: Context) -> None:
        items, labelled = candidates.items, context.labelled_items
        nearest = np.full(len(items), 1e30, "f4")

        def account_for(vectors: Floats) -> None:
            def distances(part: slice) -> Floats:
                return np.asarray(items.squared_distances(vectors[part]).min(axis=1))

            for found in parallel(distances, list(blocks(len(vectors), 512))):
                np.minimum(nearest, found, out=nearest)

        account_for(labelled[sharing_cells(labelled, items, _MOST_LABELS)].vectors)
        account_for(slots.pending.vectors)
        while (pick := slots.best(np.log(nearest + 1e-12), strength=1e-9)) is not None:
            slots.take(pick)
            account_for(items.vectors[pick : pick + 1])
