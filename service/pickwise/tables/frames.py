"""Reads vectors from memory: arrays, lists, and pandas, Polars or Arrow tables."""

from datetime import date
from typing import Any

import numpy as np
from scipy import sparse

from pickwise import limits
from pickwise.arrays import Array
from pickwise.errors import InvalidError
from pickwise.tables.missing import ColumnMeans
from pickwise.tables.roles import VectorColumns
from pickwise.tables.task_guess import NUMBER

MOST_CATEGORIES = 100
_FEW = 20  # so many different values may be categories, even if none comes twice
_FAR = 1000  # times its own range from 0, where a column has lost three of its seven digits


def read_vectors(table: Any, geometry: str | None) -> tuple[Any, str]:
    """A dense or sparse matrix with no number missing, and its geometry unless that is given."""
    if type(table).__name__ == "LazyFrame":
        raise InvalidError("X is a LazyFrame: pass X.collect()")
    if hasattr(table, "columns"):
        vectors, names, usual = _from_columns(named_columns(table))
    else:
        vectors, names, usual = _from_array(table)
    if 0 in vectors.shape:
        raise InvalidError(f"X is empty: its shape is {vectors.shape}")
    if vectors.shape[1] > limits.DIMENSIONS.most:
        raise InvalidError(
            f"X has {vectors.shape[1]:,} columns, over the limit of {limits.DIMENSIONS.most:,}."
            " Reduce them first, as scikit-learn's TruncatedSVD does"
        )
    geometry = geometry or usual or "embedding"
    if is_sparse := sparse.issparse(vectors):
        vectors = sparse.csr_array(vectors)
    if not _in_range(vectors.data if is_sparse else vectors):
        _check_numbers(vectors, names, geometry)
    if geometry == "features":
        vectors = _sparse_measurements(vectors) if is_sparse else _measurements(vectors)
    return vectors, geometry


def _offsets(low: Array, high: Array) -> Array:
    """For each column that lies so far from 0 that float32 would blur it, its least value."""
    low, high = low.astype("f8"), high.astype("f8")
    return np.where((np.abs(low) > _FAR * (high - low)) & (high > low), low, 0)


def _measurements(vectors: Array) -> Array:
    """With no gaps and no large offsets."""
    if (offsets := _offsets(np.fmin.reduce(vectors), np.fmax.reduce(vectors))).any():
        vectors = vectors - offsets
    if not np.isnan(vectors).any():
        return vectors
    means = ColumnMeans()
    means.add(vectors)
    return means.filled(vectors)


def _sparse_measurements(vectors: sparse.csr_array) -> sparse.csr_array:
    """The same, from the stored numbers alone. A column that leaves out a 0 has no offset."""
    (count, dim), columns, numbers = vectors.shape, vectors.indices, vectors.data
    edges = (edge(axis=0).toarray() for edge in (vectors.nanmin, vectors.nanmax))
    if (offsets := _offsets(*edges)).any():
        numbers = numbers - offsets[columns]
    if (gaps := np.isnan(numbers)).any():
        present = count - np.bincount(columns[gaps], minlength=dim)
        means = np.bincount(columns[~gaps], numbers[~gaps], dim) / np.maximum(present, 1)
        numbers = np.where(gaps, means[columns], numbers)
    return sparse.csr_array((numbers, columns, vectors.indptr), vectors.shape)


def _check_numbers(vectors: Any, names: list[str], geometry: str) -> None:
    numbers = vectors.data if sparse.issparse(vectors) else vectors
    wrong = np.abs(numbers) > limits.MAGNITUDE.most
    if geometry != "features":
        wrong |= np.isnan(numbers)
    if not wrong.any():
        return
    first = int(wrong.argmax())
    if sparse.issparse(vectors):
        row, column = vectors.indptr.searchsorted(first, "right") - 1, vectors.indices[first]
    else:
        row, column = divmod(first, wrong.shape[1])
    value = numbers.flat[first]
    raise InvalidError(
        f"X has {value:g} at row {row}, column {names[column]!r}. "
        + (
            "An embedding cannot lack a number; for measurements, pass geometry='features'"
            if np.isnan(value)
            else f"Numbers must be within ±{limits.MAGNITUDE.most:.0e}"
        )
    )


def label_array(labels: Any) -> Array:
    if hasattr(labels, "to_pylist"):  # Arrow, whose categories would lose their nulls in NumPy
        labels = labels.to_pylist()
    return labels if isinstance(labels, np.ndarray) else np.asarray(labels, object)


def is_missing(value: Any) -> bool:
    """NaN and NaT differ from themselves, and pd.NA answers a comparison with itself."""
    if value is None:
        return True
    differs = value != value
    return bool(differs) if isinstance(differs, bool | np.bool_) else differs is value


def _in_range(vectors: Any) -> bool:
    most = limits.MAGNITUDE.most
    return -most <= float(vectors.min(initial=0)) and float(vectors.max(initial=0)) <= most


def named_columns(table: Any) -> list[tuple[str, Any]]:
    if hasattr(table, "items"):  # pandas, whose names may repeat
        return [(str(name), column) for name, column in table.items()]
    names = table.columns
    if hasattr(table, "column_names"):  # Arrow, which keeps a pandas index among its columns
        index = (table.schema.pandas_metadata or {}).get("index_columns", ())
        names = [name for name in table.column_names if name not in index]
    return [(name, table[name]) for name in names]


def _from_array(table: Any) -> tuple[Any, list[str], str | None]:
    if hasattr(table, "detach"):  # a tensor, which may have gradients, another device or 16 bits
        table = table.detach().cpu().float()
    if np.ma.isMaskedArray(table):
        table = np.ma.filled(table.astype("f8"), np.nan)
    try:
        array = table if sparse.issparse(table) else np.asarray(table)
    except ValueError as error:
        raise InvalidError(f"the rows of X must be equally long: {error}") from error
    if array.ndim == 1 and len(array) and np.ndim(array[0]):  # a series of vectors
        return _from_columns([("X", array)])
    if array.ndim != 2:
        raise InvalidError(
            f"X must have a row of numbers for each item, not the shape {array.shape}."
            " Texts and images need embedding first, and a single feature needs reshape(-1, 1)"
        )
    names = list(map(str, range(array.shape[1])))
    if array.dtype.kind in "fiub":
        return array, names, VectorColumns(names, spread=True).geometry
    return _from_columns(list(zip(names, np.asarray(table, object).T, strict=True)))


def _from_columns(columns: list[tuple[str, Any]]) -> tuple[Array, list[str], str | None]:
    """The matrix, the column that each of its own came from, and the geometry that suits it."""
    if not columns or not len(columns[0][1]):
        raise InvalidError("X is empty")
    parts = [_numbers(name, column) for name, column in columns]
    names = [name for (name, _), part in zip(columns, parts, strict=True) for _ in part]
    is_one_vector = len(columns) == 1 and np.ndim(np.asarray(columns[0][1])[0]) > 0
    usual = VectorColumns([name for name, _ in columns], spread=not is_one_vector).geometry
    return np.concatenate(parts).T, names, usual


def _numbers(name: str, column: Any) -> Array:
    """A row for each dimension that the column gives, with NaN for a missing number."""
    kind = str(getattr(column, "dtype", getattr(column, "type", "")))
    is_category = kind.lower().startswith(("categor", "dictionary", "enum"))
    values = label_array(column) if is_category else np.asarray(column)
    if values.dtype.kind in "fiub" and not is_category:
        return np.atleast_2d(values.T)
    if values.dtype.kind in "mM" and not is_category:
        return np.asarray((values - np.fmin.reduce(values)) / np.timedelta64(1, "s"))[None]
    cells = [None if is_missing(cell) else cell for cell in values.tolist()]
    kinds = set(map(type, cells)) - {type(None)}
    if is_category or (kinds and all(issubclass(kind, str | bytes) for kind in kinds)):
        return _one_hot(name, cells, len(cells) if is_category else max(_FEW, len(cells) // 2))
    if all(issubclass(kind, NUMBER) for kind in kinds):
        return np.array([cells], "f8")
    if all(issubclass(kind, date) for kind in kinds):
        texts = [cell and cell.isoformat()[:19] for cell in cells]  # without the time zone
        return _numbers(name, np.array(texts, "datetime64[s]"))
    if kinds <= {list, tuple, np.ndarray}:
        try:
            return np.array(cells, "f4").reshape(len(cells), -1).T
        except (TypeError, ValueError) as error:
            raise InvalidError(
                f"column {name!r} of X must have a vector of the same length in every row"
            ) from error
    row = next(row for row, cell in enumerate(cells) if not isinstance(cell, NUMBER | None))
    raise InvalidError(
        f"column {name!r} of X has {cells[row]!r:.60} at row {row}, and must hold only numbers,"
        " only categories, only dates or only vectors"
    )


def _one_hot(name: str, cells: list[Any], most: int) -> Array:
    """A missing value is a category of its own."""
    codes: dict[Any, int] = {}
    coded = np.array([codes.setdefault(cell, len(codes)) for cell in cells])
    if len(codes) > min(MOST_CATEGORIES, most):
        raise InvalidError(
            f"column {name!r} of X has {len(codes):,} different values, such as"
            f" {cells[0]!r:.60}, which are too many for categories. Drop ids, convert numbers"
            " that are held as text, and embed free text"
        )
    return np.asarray(np.arange(len(codes))[:, None] == coded)
