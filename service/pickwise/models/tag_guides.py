"""What the class vectors say of each tag before its labels do: a direction to look in."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit

from pickwise.arrays import Bools, Floats, Ints, are_in
from pickwise.models.axes import sample_and_axes
from pickwise.models.tag_calibration import USUAL_SLOPE, TagCalibration
from pickwise.models.trust import Trust
from pickwise.pool.atlas import Block

_TAGS_PER_ITEM, _MOST_SHARE = 1.5, 0.1  # how common a tag is taken to be before any label
_GUESSED_LABELS = 10  # that guess weighs as much as so many labels
_CORRELATION = 0.6  # between having a tag and lying in its direction
_HALF_FADED = 100  # labels of a tag


class TagGuides:
    """Each of the `vectors` is of the tag whose column of `tags` is in `owners`.

    `tags` has a row for each item of the block. A tag with no vector has no direction.
    """

    def __init__(self, vectors: Floats, owners: Ints, block: Block, tags: csr_array) -> None:
        self._tags, (self._columns, owner) = tags, np.unique(owners, return_inverse=True)
        self._items, named = tags[:, self._columns].nonzero()
        self._trust = Trust(vectors, owner, block, named, self._items)
        self.rows = replace(self._trust.guides, classes=self._columns[self._trust.guides.classes])
        self.axes = axes = sample_and_axes(block.atlas)[1]
        # The pool's main axes are what many tags share, so they count for less.
        along = self._trust.centres @ axes.directions
        along /= np.sqrt(axes.variances + axes.variances.mean())
        deviations = np.sqrt(np.square(along) @ axes.variances + 1e-12)
        # A column for each tag, along the axes. Its scores have a deviation of 1 over the pool.
        self.directions = np.zeros((len(axes.variances), tags.shape[1]), "f4")
        self.directions[:, self._columns] = along.T / deviations
        self.has_vectors = are_in(np.arange(tags.shape[1]), owners)

    @property
    def nbytes(self) -> int:
        return self.directions.nbytes + self._trust.nbytes + int(self._items.nbytes)

    def given(self, kept: Bools) -> tuple[Floats, Floats]:
        """Each tag's trust in its direction, from 0 to 1, and its likely share of the items.

        Only the `kept` labels have a say, so that the others can test the result.
        """
        counts, trust = kept.astype("f4") @ self._tags, np.zeros(len(self.has_vectors), "f4")
        trust[self._columns] = self._trust.soundness(kept[self._items])
        usual = min(_TAGS_PER_ITEM / len(trust), _MOST_SHARE)
        shares = (counts + _GUESSED_LABELS * usual) / (int(kept.sum()) + _GUESSED_LABELS)
        return trust / (1 + (counts / _HALF_FADED) ** 2), shares

    def linear_prior(self, kept: Bools) -> tuple[Floats, Floats]:
        """The slopes of each tag's 0 or 1 along the axes, and the trust in them."""
        trust, shares = self.given(kept)
        return self.directions * (_CORRELATION * trust * np.sqrt(shares * (1 - shares))), trust

    def usual_curves(self) -> tuple[TagCalibration, Floats]:
        """From scores whose deviation is the trust, which comes too, to chances of that share."""
        trust, shares = self.given(np.ones(self._tags.shape[0], bool))
        # MacKay's approximation to the mean of a logistic curve over normal scores
        intercepts = logit(shares) * np.sqrt(1 + np.pi / 8 * (USUAL_SLOPE * trust) ** 2)
        return TagCalibration(np.full_like(trust, USUAL_SLOPE), intercepts), trust

    def logistic_prior(self) -> Floats:
        """A row of weights for each tag, with the intercept last."""
        curves, trust = self.usual_curves()
        slopes = self.axes.directions @ (self.directions * (trust * curves.slopes))
        return np.column_stack([slopes.T, curves.intercepts]).astype("f4")

    def steadied(self, fitted: TagCalibration) -> TagCalibration:
        """A few labels cannot place a curve, so it starts from the usual one."""
        usual = self.usual_curves()[0]
        share = self.has_vectors * np.float32(1 / (1 + self._tags.shape[0] / _GUESSED_LABELS))
        return TagCalibration(
            fitted.slopes + share * (usual.slopes - fitted.slopes),
            fitted.intercepts + share * (usual.intercepts - fitted.intercepts),
        )
