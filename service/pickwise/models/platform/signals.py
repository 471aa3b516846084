"""The platform's predicted regions and its own scores: reading them, and giving them to terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pickwise import limits
from pickwise.arrays import NO_ROWS, Floats, Ints
from pickwise.errors import InvalidError
from pickwise.models.platform.outputs import Output, listed_output, numbers_output, require
from pickwise.models.platform.storage import REGIONS, SCORES, Source
from pickwise.models.platform.submitted import Submitted
from pickwise.terms.items import Regions

_SAMPLE_STEP, _LEAST_SAMPLED = 16, 512  # of each file's scores


def read_regions(
    ids: Sequence[str],
    rows: Ints,
    sizes: Sequence[int],
    classes: Sequence[str],
    confidences: Floats,
) -> Output:
    """Each item in turn has so many of the classes, each with a confidence."""
    _check_once(ids)
    limits.REGIONS.check("the number of regions in an item", max(sizes, default=0))
    unsound = ~((confidences >= 0) & (confidences <= 1))
    wrong = np.bincount(np.repeat(np.arange(len(ids)), sizes)[unsound], minlength=len(ids))
    require(ids, wrong == 0, "confidences from 0 to 1")
    return listed_output((), rows, sizes, classes, confidences)


def read_scores(ids: Sequence[str], rows: Ints, scores: Floats) -> Output:
    _check_once(ids)
    if len(scores) != len(ids):
        raise InvalidError(f"there are {len(scores)} scores for {len(ids)} ids")
    require(ids, np.isfinite(scores), "a finite score")
    return numbers_output(rows, score=scores)


def _check_once(ids: Sequence[str]) -> None:
    if len(set(ids)) < len(ids):
        raise InvalidError("an id comes twice")


@dataclass(frozen=True)
class PlatformSignals:
    submitted: Submitted
    classes: Sequence[str]

    @property
    def has_regions(self) -> bool:
        return bool(self.submitted.sources(REGIONS))

    @property
    def has_scores(self) -> bool:
        return bool(self.submitted.sources(SCORES))

    @cached_property
    def usual_scores(self) -> Floats:
        parts = [output.table.data for output in self.submitted.outputs(SCORES)]
        step = _SAMPLE_STEP if sum(map(len, parts)) > _SAMPLE_STEP * _LEAST_SAMPLED else 1
        ends = [[part.min(), part.max()] for part in parts if step > 1]
        return np.sort(np.concatenate([np.empty(0), *(part[::step] for part in parts), *ends]))

    def scores(self, rows: Ints) -> Floats:
        scores = np.full(len(rows), np.nan)
        for theirs, output in self.submitted.sent(Source(SCORES), rows):
            scores[theirs] = output.table.data
        return scores

    def regions(self, rows: Ints) -> Regions:
        position = {name: index for index, name in enumerate(self.classes)}
        sent, found = np.zeros(len(rows), bool), [(NO_ROWS, NO_ROWS, np.empty(0, "f4"))]
        for theirs, output in self.submitted.sent(Source(REGIONS), rows):
            sent[theirs], table = True, output.table
            # A class that came during the call has no position.
            classes = np.array([position.get(n, -1) for n in output.classes], int)[table.indices]
            items, known = np.repeat(theirs, np.diff(table.indptr)), classes >= 0
            found.append((items[known], classes[known], table.data[known]))
        items, classes, confidences = map(np.concatenate, zip(*found, strict=True))
        return Regions(items, classes, confidences, sent)
