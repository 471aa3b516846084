"""Reads npy and npz as tables: the matrix is the column `vector`. Nothing is unpickled."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from shutil import copyfileobj
from tokenize import TokenError

import numpy as np
import pyarrow as pa

from pickwise import limits
from pickwise.arrays import Array, blocks
from pickwise.errors import InvalidError, listed
from pickwise.tables.columns import ID_NAMES, LABEL_NAMES, VECTOR_NAMES, Columns, column_name
from pickwise.tables.rows import CHUNK_BYTES, CHUNK_ROWS, Cells, Rows

TEST = "_test"
_CLASS_NAMES, _GEOMETRY = "class_names", "geometry"
_SPARSE = {"format", "shape", "data"}  # what scipy.sparse.save_npz always writes


@dataclass(frozen=True)
class _Array:
    file: Path
    title: str  # for messages

    def mapped(self) -> Array:
        """Mapped anew for each use, so that the pages read do not add up in memory."""
        try:
            return np.lib.format.open_memmap(self.file, "r")
        except (ValueError, OverflowError, SyntaxError, TokenError) as error:
            if "Python objects" in str(error):
                raise InvalidError(
                    f"{self.title} holds pickled Python objects, which are never loaded."
                    " Save it again with .astype(str) or .astype('float32'), or a sparse matrix"
                    " with scipy.sparse.save_npz"
                ) from error
            raise InvalidError(f"{self.title} is cut short or no NumPy array: {error}") from error


def read_npy(path: Path, columns: Columns) -> Iterator[Rows]:
    return _rows(path, columns, {"vector": _Array(path, str(path))}, {})


def read_npz(path: Path, columns: Columns, *, test: bool = False) -> Iterator[Rows]:
    """With `test`, the arrays whose names end in `_test`; otherwise the rest."""
    with _unpacked(path, test) as arrays:
        facts = {name: arrays.pop(name) for name in (_CLASS_NAMES, _GEOMETRY) if name in arrays}
        if not arrays:
            return
        if arrays.keys() >= _SPARSE:
            yield from _sparse_rows(path, columns)
            return
        matrices = [name for name, array in arrays.items() if array.mapped().ndim > 1]
        matrices = [name for name in matrices if name not in _label_names(columns)] or matrices
        usual = [name for name in ("x", *VECTOR_NAMES) if name in matrices]
        chosen = [*map(column_name, columns.vector)] or usual[:1] or matrices
        if len(chosen) != 1 or chosen[0] not in arrays:
            raise InvalidError(
                f"{path} has the arrays {listed(arrays)}: name the one matrix of vectors `X`,"
                " or give --vector-column"
            )
        name = chosen[0] if columns.vector else "vector"
        yield from _rows(path, columns, {name: arrays.pop(chosen[0])} | arrays, facts)


@contextmanager
def _unpacked(path: Path, test: bool) -> Iterator[dict[str, _Array]]:
    """An array can be mapped only from a file of its own."""
    # Windows cannot delete a file while a reader still has it mapped.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        arrays: dict[str, _Array] = {}
        try:
            with zipfile.ZipFile(path) as archive:
                for index, member in enumerate(archive.namelist()):
                    typed = member.removesuffix(".npy")
                    name = column_name(typed)
                    wanted = name.endswith(TEST) == test or name in (_CLASS_NAMES, _GEOMETRY)
                    if typed == member or not wanted:
                        continue
                    name = name.removesuffix(TEST if test else "_train")
                    array = _Array(Path(folder, str(index)), f"the array {typed!r} of {path}")
                    with archive.open(member) as source, array.file.open("wb") as target:
                        copyfileobj(source, target)
                    if name in arrays:  # the matrix X beside the position x
                        pair = sorted((arrays[name], array), key=lambda one: one.mapped().ndim)
                        array, arrays["vector"] = pair
                    arrays[name] = array
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InvalidError(f"{path} is not readable as npz: {error}") from error
        yield arrays


def _rows(
    path: Path, columns: Columns, arrays: Mapping[str, _Array], facts: Mapping[str, _Array]
) -> Iterator[Rows]:
    """The first of the arrays is the matrix."""
    (vector, source), *others = arrays.items()
    matrix = source.mapped()
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub":
        raise InvalidError(
            f"{source.title} must be a matrix of numbers with a row for each item,"
            f" not {matrix.dtype} of shape {matrix.shape}"
        )
    count, dim = matrix.shape
    limits.DIMENSIONS.check(f"the dimension of {source.title}", dim, 1)
    known = {name: _cells(array.mapped()) for name, array in facts.items()}
    kept, by_class, width = {}, {}, matrix.itemsize * dim
    labels = _label_names(columns)
    needed = {*ID_NAMES, *labels, column_name(columns.id or "")}
    for name, array in others:
        values = array.mapped()
        if values.shape in ((count,), (count, 1)) and values.dtype.kind in "fiubUS":
            kept[name], width = array, width + values.itemsize
        elif name in labels and values.ndim == 2 and len(values) == count:
            by_class[name] = _by_class(array, known.get(_CLASS_NAMES))
        elif name in needed:
            raise InvalidError(
                f"{array.title} must have one value for each of the {count} vectors,"
                f" not {values.dtype} of shape {values.shape}"
            )
    geometry = "".join(map(str, known[_GEOMETRY])) if _GEOMETRY in known else None
    for part in _parts(count, width):
        cells = {vector: _vector_cells(source.mapped()[part])}
        cells |= {
            name: _cells(array.mapped()[part], name in labels) for name, array in kept.items()
        }
        cells |= {name: column[part] for name, column in by_class.items()}
        rows = Rows(path, columns, cells, part.start, part.stop / count, geometry=geometry)
        if _CLASS_NAMES in known and (label := rows.label_column()):
            rows = rows.with_class_names(label, known[_CLASS_NAMES])
        yield rows


def _label_names(columns: Columns) -> set[str]:
    return {*LABEL_NAMES, "y", column_name(columns.label or "y")}


def _by_class(array: _Array, names: Cells) -> Cells:
    """From a column for each class: lists of names if all are 0 or 1, or else counts by name."""
    matrix = array.mapped()
    if matrix.dtype.kind not in "fiub" or not np.all((matrix >= 0) & (matrix == np.floor(matrix))):
        raise InvalidError(
            f"{array.title} must have one value for each of the {len(matrix)} vectors, or 0, 1 or"
            f" a count for each class, not {matrix.dtype} of shape {matrix.shape} with other values"
        )
    width = matrix.shape[1]
    names = pa.array(range(width)) if names is None else names
    if len(names) != width:
        raise InvalidError(f"{array.title} has {width} columns, but {len(names)} class names")
    rows, classes = np.nonzero(matrix)
    offsets = pa.array(np.searchsorted(rows, range(len(matrix) + 1)), pa.int32())
    present, counts = names.cast(pa.string()).take(classes), matrix[rows, classes]
    if np.all(counts == 1):
        return pa.ListArray.from_arrays(offsets, present)
    return pa.MapArray.from_arrays(offsets, present, _cells(counts))


def _sparse_rows(path: Path, columns: Columns) -> Iterator[Rows]:
    """Only a chunk at a time is made dense."""
    import scipy.sparse  # slow to import, and seldom needed

    try:
        matrix = scipy.sparse.csr_array(scipy.sparse.load_npz(path))
        matrix.check_format()
        count, dim = matrix.shape
    except (ValueError, KeyError, TypeError, NotImplementedError) as error:
        raise InvalidError(f"{path} is not readable as a sparse matrix: {error}") from error
    if matrix.dtype.kind not in "fiub":
        raise InvalidError(f"the sparse matrix in {path} holds {matrix.dtype}, not real numbers")
    limits.DIMENSIONS.check(f"the dimension of the sparse matrix in {path}", dim, 1)
    for part in _parts(count, 8 * dim):
        cells = {"vector": _vector_cells(matrix[part].toarray())}
        yield Rows(path, columns, cells, part.start, part.stop / count)


def _parts(count: int, row_bytes: int) -> Iterator[slice]:
    return blocks(count, min(CHUNK_ROWS, 1 + CHUNK_BYTES // row_bytes))


def _vector_cells(matrix: Array) -> Cells:
    with np.errstate(over="ignore"):  # the reader names the row
        numbers = np.ascontiguousarray(matrix, np.float32)
    return pa.FixedSizeListArray.from_arrays(numbers.ravel(), matrix.shape[1])


def _cells(values: Array, nan_is_blank: bool = False) -> Cells:
    """An array has no empty cell, so among labels NaN stands for one."""
    if values.dtype.kind == "f":
        return pa.array(np.array(values, np.float64).ravel(), from_pandas=nan_is_blank)
    return pa.array(values.ravel().tolist())
