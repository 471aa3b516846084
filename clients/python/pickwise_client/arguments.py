"""The types that calls take, and how they become messages."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pickwise_client.errors import PickwiseError
from pickwise_client.v1 import campaigns_pb2, displays_pb2, labels_pb2, pools_pb2
from pickwise_client.values import LabelValue, fill_label

CHUNK_BYTES = 8 << 20
type Attributes = Mapping[str, Sequence[str | float | None] | NDArray[Any]]


class NoLabel(Enum):
    """An answer other than a label."""

    SKIP = "skip"
    WITHDRAW = "withdraw"
    REJECT = "reject"
    UNAVAILABLE = "unavailable"


@dataclass(frozen=True)
class Between:
    """Inclusive bounds on a number attribute."""

    min: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class Prior:
    """A weight that goes from `start` to `end` over the first `over` labels per class."""

    start: float = 1.0
    end: float | None = None
    over: float = 0.0
    one_class: float | None = None  # in place of that, while every label is of one class


@dataclass(frozen=True)
class TermChoice:
    name: str
    prior: float | Prior = 1.0
    parameters: Mapping[str, str | float | bool] = field(default_factory=dict)
    ranked: bool = False


@dataclass(frozen=True)
class Strategy:
    terms: Sequence[str | TermChoice]
    policy: str = "gradient"
    draw: str = "coverage"
    diversity: float | Prior = 0.1
    paper_rules: bool = False


def _prior(weight: float | Prior) -> campaigns_pb2.Prior:
    return campaigns_pb2.Prior(**asdict(weight if isinstance(weight, Prior) else Prior(weight)))


def _term(choice: str | TermChoice) -> campaigns_pb2.TermChoice:
    choice = TermChoice(choice) if isinstance(choice, str) else choice
    if not isinstance(choice, TermChoice):
        raise PickwiseError(f"a term must be a name or a TermChoice, not {choice!r}")
    return campaigns_pb2.TermChoice(
        name=choice.name,
        prior=_prior(choice.prior),
        parameters={name: str(value) for name, value in dict(choice.parameters).items()},
        ranked=choice.ranked,
    )


def strategy_message(strategy: Strategy) -> campaigns_pb2.Strategy:
    if not isinstance(strategy, Strategy):
        raise PickwiseError(f"strategy must be a name or a Strategy, not {strategy!r}")
    if isinstance(strategy.terms, str):
        raise PickwiseError("a Strategy takes a list of terms, not one string")
    return campaigns_pb2.Strategy(
        terms=map(_term, strategy.terms),
        policy=strategy.policy,
        draw=strategy.draw,
        diversity=_prior(strategy.diversity),
        paper_rules=strategy.paper_rules,
    )


def texts(values: Iterable[str], what: str = "ids") -> list[str]:
    if isinstance(values, str | bytes):
        raise PickwiseError(f"{what} must be a list of strings, not one string")
    found = values.tolist() if isinstance(values, np.ndarray) else list(values)
    if not all(issubclass(kind, str) for kind in set(map(type, found))):
        wrong = next(value for value in found if not isinstance(value, str))
        raise PickwiseError(f"{what} must be strings, and {wrong!r} is not")
    return found


def condition(name: str, test: str | float | Between | Iterable[str]) -> displays_pb2.Condition:
    if isinstance(test, int | float | np.number):
        test = Between(float(test), float(test))
    if isinstance(test, Between):
        return displays_pb2.Condition(attribute=name, min=test.min, max=test.max)
    return displays_pb2.Condition(
        attribute=name, any_of=[test] if isinstance(test, str) else texts(test, name)
    )


def answer(item: str, label: LabelValue | NoLabel) -> labels_pb2.Answer:
    if not isinstance(item, str):
        raise PickwiseError(f"ids must be strings, and {item!r} is not")
    message = labels_pb2.Answer(id=item)
    if isinstance(label, NoLabel):
        setattr(message, label.value, True)
    else:
        fill_label(message.label, label, item)
    return message


class _SparseRows:
    """A SciPy sparse matrix, of which only the rows in one message are ever dense."""

    def __init__(self, sparse: Any) -> None:
        self._rows = sparse.tocsr()
        self.shape, self.ndim, self.dtype = sparse.shape, sparse.ndim, sparse.dtype

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, part: slice) -> NDArray[Any]:
        return np.asarray(self._rows[part].toarray())


type Matrix = NDArray[Any] | _SparseRows


def matrix(vectors: ArrayLike, ids: Sequence[str] | None = None, what: str = "vectors") -> Matrix:
    """Without a copy where it can, so that a memory-mapped file stays on disk."""
    if isinstance(vectors, list | tuple) and ids and len(vectors) == len(ids):
        for item, vector in zip(ids, vectors, strict=True):
            if np.shape(vector) != np.shape(vectors[0]):
                raise PickwiseError(
                    f"the {what} of ids {ids[0]!r} and {item!r} differ in dimension"
                )
    array: Matrix = _SparseRows(vectors) if hasattr(vectors, "tocsr") else np.asarray(vectors)
    array = np.empty((0, 1)) if array.shape == (0,) else array
    if (
        array.ndim != 2
        or array.dtype.kind not in "fiub"
        or len(array) != len(array if ids is None else ids)
    ):
        rows = "item" if ids is None else f"of the {len(ids)} ids"
        raise PickwiseError(
            f"{what} must be numbers with a row for each {rows},"
            f" not {array.dtype} of shape {array.shape}"
        )
    return array


def fill_vectors(message: pools_pb2.Vectors, vectors: Matrix) -> None:
    message.dim = vectors.shape[1]
    with np.errstate(over="ignore"):  # the server names the id
        message.packed = vectors[:].astype("<f4", copy=False).tobytes()


def vectors_message(given: ArrayLike, what: str) -> pools_pb2.Vectors:
    """Of one vector, or of a row for each of several."""
    message, rows = pools_pb2.Vectors(), given if hasattr(given, "tocsr") else np.asarray(given)
    if isinstance(rows, np.ndarray) and rows.ndim == 1 and len(rows):
        rows = rows[None]
    fill_vectors(message, matrix(rows, what=what))
    return message


def vectors_by_class(given: Mapping[str, ArrayLike] | None) -> dict[str, pools_pb2.Vectors]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise PickwiseError(
            f"class_vectors must map each class to its vectors, not be a {type(given).__name__}"
        )
    names = texts(given, "the classes of class_vectors")
    return {name: vectors_message(given[name], f"class_vectors of {name!r}") for name in names}


def columns(attributes: Attributes | None, count: int) -> dict[str, NDArray[Any]]:
    """Texts as objects with "" for none, and numbers with NaN for none.

    A column with no value has no kind, and the server takes either for it.
    """
    found: dict[str, NDArray[Any]] = {}
    for name, given in dict({} if attributes is None else attributes).items():
        if isinstance(given, str) or len(given) != count:
            raise PickwiseError(
                f"attribute {name!r} must have one value for each of the {count} ids"
            )
        if isinstance(given, np.ndarray) and given.dtype.kind in "fiub":
            found[name] = given
        elif any(isinstance(value, str) and value for value in given):
            present = ["" if value is None or value != value else value for value in given]
            found[name] = np.array(texts(present, f"all or none of attribute {name!r}"), object)  # type: ignore[arg-type]
        else:
            found[name] = np.array([None if isinstance(v, str) else v for v in given], "f8")
    return found


def fill_items(
    items: pools_pb2.Items,
    ids: Sequence[str],
    vectors: Matrix,
    attributes: Mapping[str, NDArray[Any]],
    part: slice,
) -> None:
    """In place, since building a message from others copies the vectors again."""
    items.ids.extend(ids[part])
    fill_vectors(items.vectors, vectors[part])
    for name, values in attributes.items():
        column = items.attributes.add(name=name)
        if values.dtype == object:
            column.texts.extend(values[part].tolist())
        else:
            column.numbers.extend(values[part].astype("f8").tolist())


def chunks(
    ids: Sequence[str], width: int, attributes: Mapping[str, NDArray[Any]] | None = None
) -> Iterator[slice]:
    """Ranges of items of about CHUNK_BYTES, each item having `width` numbers. At least one."""
    sizes = np.fromiter(map(len, ids), np.int64, len(ids)) + 4 * width + 8
    for values in (attributes or {}).values():
        sizes += (
            np.fromiter(map(len, values), np.int64, len(ids)) + 4 if values.dtype == object else 8
        )
    starts = [0, *(np.flatnonzero(np.diff(np.cumsum(sizes) // CHUNK_BYTES)) + 1).tolist()]
    return map(slice, starts, [*starts[1:], len(ids)], strict=True)
