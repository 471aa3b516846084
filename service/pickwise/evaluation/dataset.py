"""The labelled data of a comparison, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from pickwise import limits
from pickwise.arrays import Array, Floats
from pickwise.errors import InvalidError
from pickwise.evaluation.tasks.known import SIMULATED
from pickwise.evaluation.tasks.task import SimulatedTask
from pickwise.pool.upload import as_matrix
from pickwise.tables.frame_labels import TASK_OPTION, GivenLabels
from pickwise.tables.task_guess import guess_task
from pickwise.tasks.known import task_named


@dataclass(frozen=True)
class Dataset:
    """The first `pooled` rows may be picked. Any after them are a test set that the caller gave."""

    vectors: Floats
    truth: Array  # as `task` holds labels
    task: SimulatedTask
    pooled: int
    attributes: Mapping[str, Array]

    @classmethod
    def of(
        cls,
        vectors: ArrayLike,
        labels: Any,
        test: tuple[ArrayLike, Any] | None,
        attributes: Mapping[str, ArrayLike],
        task: str | None = None,
    ) -> Dataset:
        matrix, given = _checked(vectors, labels, task, "")
        pooled, parts = len(matrix), [given]
        if test is not None:
            test_matrix, test_given = _checked(*test, task, "test ")
            if test_matrix.shape[1] != matrix.shape[1]:
                raise InvalidError(
                    f"the test vectors have dimension {test_matrix.shape[1]},"
                    f" and the others {matrix.shape[1]}"
                )
            if test_given.columns and given.columns and {*test_given.columns} != {*given.columns}:
                raise InvalidError("the test labels must have the same columns as the others")
            matrix, parts = np.vstack([matrix, test_matrix]), [given, test_given]
        cells = [cell for part in parts for cell in part.cells.values()]
        task = task_named(task or guess_task(cells, len(cells)).certain(TASK_OPTION)).name
        read = [label for part in parts for label in part.as_labels(task).values()]
        simulated, truth = SIMULATED[task].read(read, pooled, cells, given.columns)
        limits.CLASSES.check("the number of classes", len(simulated.classes))
        limits.LABEL_LENGTH.check_texts("a label", simulated.classes)
        columns = {name: _attribute(name, values, pooled) for name, values in attributes.items()}
        return cls(matrix, truth, simulated, pooled, columns)

    def rows(self, given: ArrayLike) -> tuple[int, ...]:
        """The caller's `start_rows`."""
        rows = np.asarray(given)
        if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
            raise InvalidError("start_rows must be a list of row numbers")
        if len(outside := rows[(rows < 0) | (rows >= self.pooled)]):
            raise InvalidError(
                f"start_rows names row {outside[0]}, but the rows are 0 to {self.pooled - 1}"
            )
        return tuple(np.unique(rows).tolist())


def _checked(
    vectors: ArrayLike, labels: Any, task: str | None, which: str
) -> tuple[Floats, GivenLabels]:
    if sparse.issparse(vectors):
        limits.DIMENSIONS.check(f"the sparse {which}vectors' dimension", np.shape(vectors)[-1])
        vectors = sparse.csr_array(vectors, dtype="f4").toarray()
    try:
        with np.errstate(over="ignore"):  # `as_matrix` names the row
            matrix = np.asarray(vectors, "f4")
    except (TypeError, ValueError) as error:
        raise InvalidError(f"the {which}vectors must be a matrix of numbers: {error}") from None
    given = GivenLabels.of(labels, task)
    if matrix.ndim != 2 or not matrix.size or given.shape[0] != len(matrix):
        raise InvalidError(
            f"the {which}vectors need a row for each {which}label,"
            f" but their shapes are {matrix.shape} and {given.shape}"
        )
    if len(given.cells) < len(matrix):
        row = next(row for row in range(len(matrix)) if row not in given.cells)
        raise InvalidError(f"the {which}label at position {row} is missing")
    return as_matrix(matrix.ravel(), matrix.shape[1]), given


def _attribute(name: str, values: ArrayLike, count: int) -> Array:
    column = np.asarray(values)
    if column.shape != (count,):
        raise InvalidError(f"attribute {name!r} must have one value for each of {count} items")
    if column.dtype.kind in "fiub":
        return column.astype("f8")
    return np.array(["" if v is None or v != v else str(v) for v in column.tolist()], object)
