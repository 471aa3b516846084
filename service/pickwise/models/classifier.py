"""The model that answers Predict. It is slower than selection's head, and learns from the pool too.

It averages kernel ridge classifiers on a few forms of the vectors, a linear classifier that they
teach on a sample of the pool, and for a table a logistic regression.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise

import numpy as np

from pickwise.arrays import Floats, Ints, filled, softmax
from pickwise.models.forms import Form, Support
from pickwise.models.ridge import Ridge, kernel
from pickwise.models.self_training import linear_probabilities
from pickwise.pool.atlas import Atlas
from pickwise.threads import CancelCheck, by_rows, never_cancelled

# The fits weigh every class the same. Undoing all of that would seldom predict a rare class at all.
_COUNTS_RESTORED = 0.6  # as a power of each class's size
_LEAST_LEARNED = 0.25  # a smaller class has only vectors, and the labels speak against them
_LINEAR_WEIGHT = 2.0  # no more than the kernels', so that it cannot outvote a curved border


@dataclass(frozen=True)
class Scaling:
    """Probabilities are divided by the priors and raised to the power, then made to sum to 1."""

    power: float = 1.0
    priors: Floats | float = 1.0

    def times(self, factor: float) -> Scaling:
        return replace(self, power=factor * self.power)

    def apply(self, probabilities: Floats) -> Floats:
        return softmax(self.power * np.log(probabilities / self.priors + 1e-30))


@dataclass(frozen=True)
class Classifier:
    classes: Ints  # the number of each column's class
    support: Support
    ridges: Mapping[Form, Ridge] = field(default_factory=dict)
    slopes: Floats | None = None  # a column for each class, with the intercepts last
    logistic: Floats | None = None  # likewise
    sizes: Floats | None = None  # each class's labels, and up to one more for its vectors
    balancing: Scaling = Scaling()
    scaling: Scaling = Scaling()

    def calibrated(self, power: float) -> Classifier:
        return replace(self, scaling=self.scaling.times(power))

    def tempered(self, factor: float) -> Classifier:
        """Less sure of itself by a factor below 1, whether it is then calibrated or balanced."""
        return replace(self.calibrated(factor), balancing=self.balancing.times(factor))

    def balanced(self) -> Classifier:
        """Every class counts the same."""
        return replace(self, sizes=None, scaling=self.balancing)

    @property
    def learned(self) -> Ints:
        """The classes that it can be expected to tell from the others."""
        return self.classes[:0] if self.sizes is None else self.classes[self.sizes > _LEAST_LEARNED]

    @property
    def atlas(self) -> Atlas:
        return self.support.atlas

    @property
    def nbytes(self) -> int:
        coefficients = sum(ridge.coefficients.nbytes for ridge in self.ridges.values())
        return self.support.nbytes + coefficients

    def probabilities(
        self, vectors: Floats, check_cancelled: CancelCheck = never_cancelled
    ) -> Floats:
        """`vectors` have been through the geometry."""
        return probabilities_under([self], vectors, check_cancelled)[0]

    def linear_margins(self, vectors: Floats) -> Floats:
        """How far each vector is from a border between classes, as the log of a ratio."""
        if self.slopes is None:
            return np.zeros(len(vectors), "f4")
        best_two = np.partition(self._linear_parts(vectors, self.slopes), -2, axis=1)[:, -2:]
        return np.asarray(np.log(best_two[:, 1] / best_two[:, 0]))

    def _linear_parts(self, vectors: Floats, slopes: Floats) -> Floats:
        parts = [linear_probabilities(vectors, slopes)]
        if self.logistic is not None:
            parts.append(softmax(vectors @ self.logistic[:-1] + self.logistic[-1]))
        return weighted_mean(list(map(self._restored, parts)), [1.0] * len(parts))

    def _restored(self, part: Floats) -> Floats:
        if self.sizes is not None:
            part *= self.sizes**_COUNTS_RESTORED
            part /= part.sum(axis=1, keepdims=True)
        return part

    def _combine(self, vectors: Floats, to_support: Mapping[Form, Floats]) -> Floats:
        if self.slopes is None:
            return filled(vectors, len(self.classes), 1)
        parts = [ridge.probabilities(to_support[form]) for form, ridge in self.ridges.items()]
        weights = [form.weight for form in self.ridges]
        parts = [*map(self._restored, parts), self._linear_parts(vectors, self.slopes)]
        weights.append(min(_LINEAR_WEIGHT, sum(weights)))
        return self.scaling.apply(weighted_mean(parts, weights))


def weighted_mean(arrays: Sequence[Floats], weights: Sequence[float]) -> Floats:
    total = arrays[0] * (weights[0] / sum(weights))
    for array, weight in zip(arrays[1:], weights[1:], strict=True):
        total += array * (weight / sum(weights))
    return total


def probabilities_under(
    classifiers: Sequence[Classifier], vectors: Floats, check_cancelled: CancelCheck
) -> list[Floats]:
    """The classifiers must be fits to the same labels, and so have the same support."""
    support = classifiers[0].support
    forms = [form for form in Form if any(form in one.ridges for one in classifiers)]
    if not forms or vectors.shape[0] == 0:  # one class has no ridge, and no need of a kernel
        return [filled(vectors, len(one.classes), 1) for one in classifiers]
    supports = {form: support.vectors(form) for form in forms}

    def classify(rows: Floats) -> Floats:
        to_support = {
            form: kernel(form.of_vectors(support.atlas, rows), supports[form]) for form in forms
        }
        return np.hstack([classifier._combine(rows, to_support) for classifier in classifiers])

    found = by_rows(classify, vectors, check_cancelled)
    ends = accumulate((len(one.classes) for one in classifiers), initial=0)
    return [found[:, start:stop] for start, stop in pairwise(ends)]
