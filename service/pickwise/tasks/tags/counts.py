"""Tags and regions as they are stored: as JSON, a sorted list of names or a dict of counts."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_array

from pickwise.arrays import Bools
from pickwise.tasks.training import Training


def tags_text(names: Iterable[str]) -> str:
    return json.dumps(sorted(set(names)), ensure_ascii=False)


def counts_text(counts: Mapping[str, int]) -> str:
    return json.dumps({n: c for n, c in sorted(counts.items()) if c}, ensure_ascii=False)


@lru_cache(2**17)
def counts_in(text: str) -> Mapping[str, int]:
    """A tag counts once."""
    label = json.loads(text)
    return label if isinstance(label, dict) else dict.fromkeys(label, 1)


def named(classes: Sequence[str], present: Bools) -> list[list[str]]:
    """For each row, the classes that it has."""
    found: list[list[str]] = [[] for _ in present]
    for row, column in np.argwhere(present).tolist():
        found[row].append(classes[column])
    return found


@dataclass(frozen=True)
class Counts:
    classes: Sequence[str]  # sorted
    table: csr_array  # a row for each label

    @classmethod
    def of(cls, texts: Sequence[str], also: Sequence[str] = ()) -> Counts:
        """The classes in `also` have columns even if no label names them."""
        labels = list(map(counts_in, texts))
        classes = sorted({name for label in labels for name in label}.union(also))
        position = {name: index for index, name in enumerate(classes)}
        columns = np.array([position[name] for label in labels for name in label], "i4")
        counts = np.array([count for label in labels for count in label.values()], "i8")
        starts = np.cumulative_sum(np.array([*map(len, labels)], "i8"), include_initial=True)
        return cls(classes, csr_array((counts, columns, starts), (len(labels), len(classes))))

    @classmethod
    def learned_from(cls, training: Training) -> Counts:
        """Of `training.without_rejects`, with a column for each class that has vectors too."""

        def read(_: Counts | None) -> Counts:
            labels = training.without_rejects[1]
            distinct = cls.of(labels.names, training.class_vectors.classes)
            return cls(distinct.classes, distinct.table[labels.given])

        return training.fitted("counts", read)

    @cached_property
    def presence(self) -> csr_array:
        return self.table.sign().astype("f4")

    @property
    def nbytes(self) -> int:
        return 24 * int(self.table.nnz) + 16 * int(self.table.shape[0])  # with `presence`
