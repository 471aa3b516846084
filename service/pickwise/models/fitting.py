"""Fits the classifier to a campaign's labels and class vectors, or to a part of the labels."""

import threading
from functools import cached_property

import numpy as np

from pickwise.arrays import NO_ROWS, Bools, Floats, Ints, are_in, softmax
from pickwise.models.classifier import Classifier, Scaling, weighted_mean
from pickwise.models.forms import Form, Support, forms_for
from pickwise.models.head import fit_head
from pickwise.models.kernel_ridge import MOST_SUPPORT
from pickwise.models.ridge import (
    ExactRidge,
    NystromRidge,
    RidgeFit,
    chosen_for_fitting,
    kernel,
)
from pickwise.models.self_training import SelfTraining
from pickwise.models.trust import Trust
from pickwise.pool.atlas import Block
from pickwise.pool.geometry import FEATURES
from pickwise.pool.portable import PortableBlock
from pickwise.terms.context import NO_GUIDES, Guides
from pickwise.threads import CancelCheck, by_rows, parallel

_POWERS = (1.0, 1.25, 1.6, 2.0, 2.5, 3.2, 4.0)
_SELF_BALANCING_LABELS = 2500  # from about here on, class weights alone do most of the balancing

type _Prepared = tuple[ExactRidge | NystromRidge, Floats]  # with the sample's kernel to its support


class Fitting:
    """The fits share most of their work. Their rows are the labelled items, and then the guides.

    The labels and the guides between them number the classes from 0. The pool's `test_rows` are
    not among the unlabelled items that the fits learn from.
    """

    def __init__(
        self,
        block: Block,
        labels: Ints,
        check_cancelled: CancelCheck,
        trust: Trust | None = None,
        test_rows: Ints = NO_ROWS,
    ) -> None:
        self._test_rows = test_rows
        self._block, self._labelled, self._check_cancelled = block, len(labels), check_cancelled
        guides, self._trust = NO_GUIDES if trust is None else trust.guides, trust
        self._vectors, self._classes = block.compact.vectors(), np.append(labels, guides.classes)
        if len(guides):
            self._vectors = np.vstack([self._vectors, guides.vectors])
        self._forms = forms_for(block.atlas, len(self._classes))
        self._chosen = chosen_for_fitting(self._classes)
        first = self._chosen[:MOST_SUPPORT]
        items, others = first[first < len(labels)], first[first >= len(labels)]
        first[:] = np.append(items, others)
        self._support = Support(PortableBlock(block[items]), self._vectors[others])
        self._preparing = threading.Lock()
        self._linear = SelfTraining(self._vectors, self._classes, check_cancelled)

    @cached_property
    def whole(self) -> Classifier:
        return self._fit(np.ones(self._labelled, bool))

    def without(self, omitted: Bools) -> Classifier:
        """It knows only the classes that keep a row. Several threads can call it at once."""
        with self._preparing:
            _ = self._kernels
            if len(self._classes) > MOST_SUPPORT:
                _ = self.whole  # see SelfTraining
        return self._fit(~omitted)

    def _worth(self, kept: Bools) -> Floats:
        """Of each row. A label that is left out has no say in how far the guides are trusted."""
        guides = NO_GUIDES.weights if self._trust is None else self._trust.weights_given(kept)
        return np.concatenate([kept, guides], dtype="f4")

    @cached_property
    def _kernels(self) -> list[_Prepared]:
        """One for each form."""

        def prepare(form: Form) -> _Prepared:
            support, labels = self._support.vectors(form), self._classes[self._chosen]
            sample = form.of_block(self._block.atlas.sample)
            to_support = by_rows(lambda rows: kernel(rows, support), sample)
            if len(self._classes) <= MOST_SUPPORT:
                return ExactRidge(support, labels), to_support
            worth = self._worth(np.ones(self._labelled, bool))[self._chosen]
            vectors = self._vectors[self._chosen]
            return NystromRidge(vectors, labels, worth, self._check_cancelled), to_support

        return parallel(prepare, self._forms)

    def _fit(self, kept: Bools) -> Classifier:
        worth = self._worth(kept)
        present = np.flatnonzero(np.bincount(self._classes, worth))
        if len(present) == 1:
            return Classifier(present, self._support)
        sample = self._block.atlas.sample
        unlabelled = ~are_in(sample.rows, np.append(self._block.rows[kept], self._test_rows))

        def kernel_head(form: _Prepared) -> tuple[RidgeFit, Floats]:
            fit = form[0].fit(worth[self._chosen], present)
            return fit, by_rows(fit.ridge.probabilities, form[1])[unlabelled]

        fits, guesses = zip(
            *parallel(kernel_head, self._kernels, self._check_cancelled), strict=True
        )
        weights, vectors = [form.weight for form in self._forms], sample.compact.vectors()
        taught = weighted_mean(guesses, weights)
        slopes, shares = self._linear.fit(worth, present, vectors[unlabelled], taught)
        sizes = self._sizes(worth)[present]
        priors = shares ** (1 / 3 + 2 / 3 / (1 + (kept.sum() / _SELF_BALANCING_LABELS) ** 2))
        priors /= np.minimum(sizes, 1)  # or a class known only by a doubted guide would be favoured
        tried = self._chosen[fits[0].tried]
        is_label = tried < self._labelled
        logs = np.log(weighted_mean([fit.probabilities[is_label] for fit in fits], weights))
        right = present[logs.argmax(axis=1)] == self._classes[tried[is_label]]
        return Classifier(
            present,
            self._support,
            {form: fit.ridge for form, fit in zip(self._forms, fits, strict=True)},
            slopes,
            self._logistic(worth, present),
            sizes,
            Scaling(_calibrating_power(logs, right), priors.astype("f4")),
        )

    def _sizes(self, worth: Floats) -> Floats:
        """Each class's labels, and at most one more for its guides."""
        is_label = np.arange(len(worth)) < self._labelled
        labels, guides = (np.bincount(self._classes, worth * is_) for is_ in (is_label, ~is_label))
        return np.asarray(labels + np.minimum(guides, 1), "f4")

    def _logistic(self, worth: Floats, present: Ints) -> Floats | None:
        """In the few dimensions of a table, least squares lets large classes mask small ones."""
        if self._block.atlas.geometry.kind != FEATURES or len(worth) > MOST_SUPPORT:
            return None
        columns, count = present.searchsorted(self._classes), self._labelled
        kept = np.flatnonzero(worth[:count])
        guides = Guides(self._vectors[count:], columns[count:], worth[count:])
        vectors, classes = self._vectors[kept], range(len(present))
        return fit_head(
            vectors, columns[kept], classes, None, self._check_cancelled, guides
        ).weights.T


def _calibrating_power(logs: Floats, right: Bools) -> float:
    """Judged on the likeliest class alone, so that a class's only label stands for unseen ones."""

    def likelihood(power: float) -> float:
        confidence = np.clip(softmax(power * logs).max(axis=1), 1e-3, 1 - 1e-3)
        return float(np.log(np.where(right, confidence, 1 - confidence)).sum())

    return max(_POWERS, key=likelihood)
