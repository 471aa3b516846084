"""A campaign's class vectors, numbered beside its labels."""

from dataclasses import dataclass, replace

import numpy as np

from pickwise.arrays import Ints
from pickwise.models.trust import Trust
from pickwise.tasks.placing import placed_class_vectors
from pickwise.tasks.training import Training
from pickwise.terms.context import NO_GUIDES, Guides


@dataclass(frozen=True)
class Guidance:
    """The classes keep the numbers that the labels give them, and the rejects do too.

    The classes that have only vectors follow those.
    """

    labelled: tuple[str, ...]
    kinds: int  # of the labels, with the rejects
    unlabelled: tuple[str, ...] = ()
    trust: Trust | None = None
    sureness: float = 1.0  # of the vectors' placing; a class that has none counts as 1

    @classmethod
    def of(cls, training: Training) -> Guidance:
        labels, vectors = training.labels, training.class_vectors

        def weigh(_: Guidance | None) -> Guidance:
            unlabelled = tuple(sorted(set(vectors.classes) - set(labels.names)))
            number = {name: k for k, name in enumerate(labels.names)}
            number |= {name: k for k, name in enumerate(unlabelled, labels.kinds)}
            classes = np.array([number[name] for name in vectors.classes])[vectors.owner]
            placed = placed_class_vectors(training)
            trust = Trust(placed.vectors, classes, training.block, labels.given)
            sureness = 1 - (1 - placed.sureness) * len(vectors.classes) / len(number)
            return cls(labels.names, labels.kinds, unlabelled, trust, sureness)

        return training.fitted("guidance", weigh) if vectors else cls(labels.names, labels.kinds)

    @property
    def nbytes(self) -> int:
        return 0 if self.trust is None else self.trust.nbytes

    @property
    def names(self) -> tuple[str, ...]:
        return self.labelled + self.unlabelled

    @property
    def width(self) -> int:
        """How many classes a model tells apart, with the rejects as one."""
        return self.kinds + len(self.unlabelled)

    @property
    def positions(self) -> Ints:
        """Of each number in `names`. The rejects have the position after the last."""
        known, named = len(self.labelled), len(self.names)
        return np.concatenate(
            [np.arange(known), np.arange(named, self.width), np.arange(known, named)]
        )

    @property
    def guides(self) -> Guides:
        """With positions in `names` for their classes."""
        if self.trust is None:
            return NO_GUIDES
        return replace(self.trust.guides, classes=self.positions[self.trust.guides.classes])
