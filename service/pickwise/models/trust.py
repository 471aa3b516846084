"""Class vectors as rows that a model learns from, each weighted by how far the labels bear it out.

If a vector describes its class, the class's labelled items lie nearer to it than most of the pool
does. Let q be the share of the pool that lies nearer than one such item. For a vector that means
nothing q is uniform, and for a sound one its density is taken to be 1 / (2 sqrt(q)). That is
lenient, because picked items are hard cases.
"""

import numpy as np
from scipy.special import expit, logit

from pickwise.arrays import Bools, Floats, Ints, are_in, softmax, squared_distances
from pickwise.pool.atlas import Block
from pickwise.pool.clustering import group_sums, squared_gaps
from pickwise.terms.context import Guides

# The share of the classes whose vectors are sound, and its prior. Mostly all are, or none.
_SOUND = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
_LOG_PRIOR = np.log([0.08, 0.02, 0.02, 0.02, 0.06, 0.3, 0.5])
_WITNESSES = 32  # the first labels of each class
_USUAL_ITEMS = 256
_HALF_FADED = 10  # labels of a class
_LEAST_WEIGHT = 0.01


class Trust:
    """Weighs class vectors by some labels. `classes` and `labels` number the classes alike."""

    def __init__(
        self, vectors: Floats, classes: Ints, block: Block, labels: Ints, items: Ints | None = None
    ) -> None:
        """If an item may have several labels, `items` has each label's position in the block."""
        self._labels, self._width = labels, int(max(classes.max(), labels.max(initial=0))) + 1
        rows = np.bincount(classes, minlength=self._width)
        self._witnesses = _first_of_each(labels, rows > 0)
        self.centres = group_sums(vectors, classes, (1 / rows[classes]).astype("f4"), self._width)
        seen = block[self._witnesses if items is None else items[self._witnesses]]
        self._evidence = _evidence(self.centres, seen, labels[self._witnesses])
        everyone = np.ones(len(labels), bool)
        # A class with no label would be lost with its vectors.
        live = (self._by_class(everyone)[classes] > _LEAST_WEIGHT) | ~are_in(classes, labels)
        self._classes, self._rows = classes[live], rows[classes[live]]
        self.guides = Guides(vectors[live], self._classes, self.weights_given(everyone))

    @property
    def nbytes(self) -> int:
        return self.guides.vectors.nbytes + self._labels.nbytes

    def weights_given(self, kept: Bools) -> Floats:
        """Of `guides`, had there been only some of the labels."""
        weights = np.maximum(self._by_class(kept)[self._classes], _LEAST_WEIGHT)
        # The rows of one class share much of their error, so four count as two.
        return np.asarray(weights / np.sqrt(self._rows), "f4")

    def soundness(self, kept: Bools) -> Floats:
        """From 0 to 1, for each class: how far those labels bear its vectors out."""
        said = self._labels[self._witnesses]
        evidence = np.bincount(said, self._evidence * kept[self._witnesses], self._width)
        odds = logit(_SOUND)[:, None] + evidence
        by_share = (np.logaddexp(0, odds) + np.log1p(-_SOUND)[:, None]).sum(axis=1)
        sound = softmax((_LOG_PRIOR + by_share)[None])[0] @ expit(odds)
        return np.asarray(sound**2)

    def _by_class(self, kept: Bools) -> Floats:
        counts = np.bincount(self._labels[kept], minlength=self._width)
        return np.asarray(self.soundness(kept) / (1 + (counts / _HALF_FADED) ** 2))


def _first_of_each(labels: Ints, among: Bools) -> Ints:
    order = np.argsort(labels, kind="stable")
    rank = np.arange(len(order)) - labels[order].searchsorted(labels[order])
    return order[(rank < _WITNESSES) & among[labels[order]]]


def _evidence(centres: Floats, block: Block, labels: Ints) -> Floats:
    """For each label, the log of how much likelier its item is if its class's centre is sound."""
    usual = block.atlas.usual_items(_USUAL_ITEMS).compact.vectors()
    named, own = np.unique(labels, return_inverse=True)
    gaps = squared_gaps(block.compact.vectors(), centres, labels)
    nearer = (squared_distances(centres[named], usual)[own] < gaps[:, None]).sum(axis=1)
    return np.asarray(-np.log(2 * np.sqrt((nearer + 0.5) / (len(usual) + 1))))
