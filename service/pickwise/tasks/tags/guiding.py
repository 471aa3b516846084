"""A campaign's class vectors, numbered as the columns of its tags are."""

import numpy as np

from pickwise.models.tag_guides import TagGuides
from pickwise.tasks.placing import placed_class_vectors
from pickwise.tasks.tags.counts import Counts
from pickwise.tasks.training import Training
from pickwise.terms.context import NO_GUIDES, Guides


def current_guides(training: Training) -> TagGuides | None:
    counts, vectors = Counts.learned_from(training), training.class_vectors

    def weigh(_: TagGuides | None) -> TagGuides:
        column = {name: number for number, name in enumerate(counts.classes)}
        owners = np.array([column[name] for name in vectors.classes])[vectors.owner]
        block = training.without_rejects[0]
        return TagGuides(placed_class_vectors(training).vectors, owners, block, counts.presence)

    return training.fitted("guides", weigh) if vectors else None


def guide_rows(training: Training) -> Guides:
    guides = current_guides(training)
    return NO_GUIDES if guides is None else guides.rows
