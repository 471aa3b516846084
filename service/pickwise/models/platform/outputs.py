"""A model's output as it is stored, and the checks that the tasks share in reading one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from pickwise import limits
from pickwise.arrays import Bools, Floats, Ints
from pickwise.errors import InvalidError

KEPT_CLASSES = 32  # for each item, so that memory does not grow with the number of classes
SUM_TOLERANCE = 0.02
NO_CLASS = ""  # the new name of a class that was split, of whose parts a model has said nothing


@dataclass(frozen=True)
class Output:
    classes: Sequence[str]
    rows: Ints
    table: csr_array  # each item's likeliest classes, or its regions, or its numbers
    hyperplane_distance: Floats

    def __getitem__(self, part: Ints) -> Output:
        return Output(
            self.classes, self.rows[part], self.table[part], self.hyperplane_distance[part]
        )

    def dense(self, classes: Sequence[str]) -> Floats:
        """A column for each of `classes`. Any other came during the call, and is left out."""
        every = list(dict.fromkeys([*classes, *self.classes]))
        return np.asarray(self.over(every).toarray()[:, : len(classes)])

    def chances_of_any(self, classes: Sequence[str]) -> Floats:
        """As `dense`, for tags: an item has a merged tag unless it lacks each of the old ones."""
        logs = self.table.copy()
        with np.errstate(divide="ignore"):
            logs.data = np.log1p(-logs.data)
        return np.abs(np.expm1(replace(self, table=logs).dense(classes)))

    def named(self, names: Sequence[str]) -> Output:
        """With a new name for each class. Merged classes keep an entry each, which `dense` adds."""
        position = {name: at for at, name in enumerate(dict.fromkeys(filter(None, names)))}
        if len(position) == len(names):
            return replace(self, classes=names)
        columns = np.array([position.get(name, -1) for name in names], "i4")[self.table.indices]
        kept = columns >= 0
        sizes = np.diff(np.cumulative_sum(kept, include_initial=True)[self.table.indptr])
        # The distances are left behind, since some were to borders that are no more.
        return _output(list(position), self.rows, sizes, columns[kept], self.table.data[kept])

    def over(self, classes: Sequence[str]) -> csr_array:
        """The table with a column for each of `classes`, which include this output's."""
        position = {name: index for index, name in enumerate(classes)}
        column, own = np.array([position[name] for name in self.classes], "i4"), self.table
        return csr_array(
            (own.data, column[own.indices], own.indptr), (len(self.rows), len(classes))
        )


@dataclass(frozen=True)
class Submission:
    """What SubmitPredictions brings. The campaign's task reads it."""

    ids: Sequence[str]
    rows: Ints
    classes: Sequence[str]
    probabilities: Floats
    scores: Floats
    labels: Sequence[Any]
    deviations: Floats

    def __post_init__(self) -> None:
        forms = self.probabilities, self.scores, self.labels
        if sum(len(form) > 0 for form in forms) != bool(self.ids):
            raise InvalidError("give ids, with exactly one of probabilities, scores and labels")
        if len(set(self.ids)) < len(self.ids) or len(set(self.classes)) < len(self.classes):
            raise InvalidError("an id or a class comes twice")
        for name, values in (("labels", self.labels), ("deviations", self.deviations)):
            if len(values) not in (0, len(self.ids)):
                raise InvalidError(f"there are {len(values)} {name} for {len(self.ids)} ids")

    def without_deviations(self, task: str) -> Submission:
        if len(self.deviations):
            raise InvalidError(f"the campaign's task is {task!r}, and only numbers have deviations")
        return self

    def probability_table(self, fewest_classes: int) -> Floats:
        table = self._table(self.probabilities, fewest_classes)
        in_range = (table >= 0) & (table <= 1 + SUM_TOLERANCE)
        require(self.ids, in_range.all(axis=1), "numbers from 0 to 1")
        return table

    def score_table(self, fewest_classes: int) -> Floats:
        table = self._table(self.scores, fewest_classes)
        is_finite = np.abs(table) < limits.MAGNITUDE.most
        require(self.ids, is_finite.all(axis=1), "numbers that are finite")
        return table

    def _table(self, values: Floats, fewest_classes: int) -> Floats:
        items, classes = len(self.ids), len(self.classes)
        if classes < fewest_classes or len(values) != items * classes:
            least = "two classes or more" if fewest_classes > 1 else "the classes"
            raise InvalidError(
                f"there are {len(values)} numbers for {items} ids and {classes} classes;"
                f" give {least}, and a number for each id and class"
            )
        return values.reshape(items, -1)


def require(ids: Sequence[str], sound: Bools | np.bool_, what: str) -> None:
    if not sound.all():
        raise InvalidError(f"id {ids[int(sound.argmin())]!r} must have {what}")


def likeliest_output(
    classes: Sequence[str], rows: Ints, probabilities: Floats, distances: Floats | None = None
) -> Output:
    kept = min(len(classes), KEPT_CLASSES)
    columns = np.argpartition(probabilities, -kept, axis=1)[:, -kept:]
    values, sizes = np.take_along_axis(probabilities, columns, axis=1), np.full(len(rows), kept)
    return _output(classes, rows, sizes, columns.ravel(), values.ravel(), distances)


def listed_output(
    classes: Sequence[str], rows: Ints, sizes: ArrayLike, names: Sequence[str], values: Floats
) -> Output:
    """Each item in turn has so many of `names`, each with a value. A name may come again."""
    position = {name: index for index, name in enumerate(dict.fromkeys([*classes, *names]))}
    columns = np.array([position[name] for name in names], "i4")
    return _output(list(position), rows, sizes, columns, values)


def numbers_output(rows: Ints, **columns: Floats) -> Output:
    values, sizes = np.column_stack([*columns.values()]), np.full(len(rows), len(columns))
    positions = np.tile(np.arange(len(columns)), len(rows))
    return _output(list(columns), rows, sizes, positions, values.ravel())


def _output(
    classes: Sequence[str],
    rows: Ints,
    sizes: ArrayLike,
    columns: Ints,
    values: Floats,
    distances: Floats | None = None,
) -> Output:
    starts = np.cumulative_sum(np.asarray(sizes, "i4"), dtype="i4", include_initial=True)
    table = csr_array((values, columns.astype("i4"), starts), (len(rows), len(classes)))
    unknown = np.full(len(rows), np.nan, "f4")
    return Output(classes, rows, table, unknown if distances is None else distances)
