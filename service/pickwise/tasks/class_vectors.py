"""Example vectors of the classes, such as those of their names. They are not labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import NO_ROWS, Floats, Ints, groups, read_only


@dataclass(frozen=True, eq=False)
class ClassVectors:
    """A campaign keeps the same object for as long as its vectors are the same."""

    classes: tuple[str, ...]  # sorted; each has at least one row
    owner: Ints  # for each row, a position in `classes`; ascending
    raw: Floats  # as the user sent them, before the pool's geometry

    @classmethod
    def of(cls, rows: Mapping[str, Floats]) -> ClassVectors:
        """From a matrix for each class. A class with no rows is left out."""
        classes = tuple(sorted(name for name in rows if len(rows[name])))
        if not classes:
            return NO_CLASS_VECTORS
        owner = np.repeat(np.arange(len(classes)), [len(rows[name]) for name in classes])
        raw = np.concatenate([rows[name] for name in classes], dtype="f4")
        return cls(classes, read_only(owner), read_only(raw))

    def __len__(self) -> int:
        return len(self.owner)

    def by_class(self) -> dict[str, Floats]:
        return {self.classes[k]: self.raw[at[0] : at[-1] + 1] for k, at in groups(self.owner)}

    def counts(self) -> dict[str, int]:
        return dict(zip(self.classes, np.bincount(self.owner).tolist(), strict=True))


NO_CLASS_VECTORS = ClassVectors((), NO_ROWS, np.empty((0, 0), "f4"))
