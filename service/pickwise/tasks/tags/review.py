"""Finds the labels that lack a class, or name one, against a fit without them."""

from collections.abc import Callable, Mapping
from itertools import compress

import numpy as np

from pickwise.arrays import Floats, Ints, blocks, largest
from pickwise.tasks.advice import ENOUGH_PER_CLASS, LEAST_LABELS
from pickwise.tasks.results import Suspect
from pickwise.tasks.tags.counts import Counts, counts_in
from pickwise.tasks.tags.model import current_fit
from pickwise.tasks.training import Training

_SLIPS = 0.1  # the share of a class's labels that is taken to be missed, and as many added
_LEAST_DOUBT = 0.33
_AT_ONCE = 2**21  # probabilities


def find_suspects(
    text_of: Callable[[Mapping[str, int]], str], training: Training, count: int
) -> list[Suspect]:
    (block, labels), fit = training.without_rejects, current_fit(training)
    if fit is None or len(labels) < LEAST_LABELS:
        return []
    learned = Counts.learned_from(training)
    presence, place = learned.presence, np.full(len(labels), -1)
    shares, is_known = presence.mean(axis=0), presence.sum(axis=0) >= ENOUGH_PER_CLASS
    place[fit.fitted] = np.arange(len(fit.fitted))

    def doubts(at: Ints) -> Floats:
        """By label and class: the chance that the annotator slipped."""
        chances, unseen = fit.left_out[place[at]], place[at] < 0
        if unseen.any():
            vectors = block.compact[at[unseen]].vectors()
            chances[unseen] = fit.tagger.probabilities(vectors, training.check_cancelled)
        added, missed = _SLIPS * shares * (1 - chances), _SLIPS * chances
        has = presence[at].toarray() > 0
        slipped, meant = np.where(has, added, missed), np.where(has, chances, 1 - chances)
        return np.asarray(slipped / (slipped + meant + 1e-12) * is_known)

    parts = blocks(len(labels), _AT_ONCE // len(learned.classes))
    doubt = np.concatenate([doubts(np.arange(len(labels))[part]).max(axis=1) for part in parts])
    worst = largest(doubt, min(count, int(np.sum(doubt >= _LEAST_DOUBT))))
    found = []
    for at, text, slips in zip(worst, labels.labels(worst), doubts(worst), strict=True):
        suggested = dict(counts_in(text))
        for name in compress(learned.classes, slips >= _LEAST_DOUBT):
            if not suggested.pop(name, 0):
                suggested[name] = 1
        found.append(Suspect(int(block.rows[at]), text, text_of(suggested), float(doubt[at])))
    return found
