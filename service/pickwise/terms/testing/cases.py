"""Easy and hard pools, each at several stages of a campaign."""

import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pickwise.arrays import Array, Floats, softmax, squared_distances
from pickwise.pool.atlas import Block
from pickwise.pool.executor import LocalExecutor
from pickwise.pool.geometry import EMBEDDING, FEATURES
from pickwise.pool.pool import Pool, pool_log
from pickwise.pool.upload import Batch
from pickwise.pool.view import PoolView
from pickwise.store.events.catalog_pb2 import Entry
from pickwise.store.files import Folder
from pickwise.store.sqlite import SqliteStore
from pickwise.terms.context import Context, Labelled
from pickwise.terms.items import Beliefs
from pickwise.terms.term import EVERY_TASK
from pickwise.terms.testing.tasks import GivenSignals, RegionsByRow, context_in_task

_ITEMS, _DIM, _CLASSES = 240, 12, "abcd"


@dataclass(frozen=True)
class _NearestMean:
    """Predicts in place of the head. With `platform` it also sends all that a platform can."""

    means: Floats
    platform: bool

    def beliefs(self, block: Block) -> Beliefs:
        scores = -4 * squared_distances(block.compact.vectors(), self.means)
        probabilities = softmax(scores)
        if not self.platform:
            return Beliefs(probabilities)
        sent = block.rows % 3 > 0
        votes = np.column_stack([scores.argmax(axis=1), np.where(sent, block.rows % 2, -1)])
        distance = np.where(sent, -scores.max(axis=1), np.nan)
        return Beliefs(probabilities, 1 - probabilities.max(axis=1), votes, distance)


@contextmanager
def temporary_pool(
    vectors: Floats, geometry: str, attributes: Mapping[str, ArrayLike], exact: bool = True
) -> Iterator[PoolView]:
    arrays = {name: np.asarray(values) for name, values in attributes.items()}
    columns = {n: a.astype(object if a.dtype.kind in "UO" else "f8") for n, a in arrays.items()}
    with tempfile.TemporaryDirectory() as name, closing(SqliteStore(Path(name))) as store:
        entry = Entry(name="pool", uid=Path(name).name, dim=vectors.shape[1], geometry=geometry)
        store.append(pool_log(entry.uid), 0, [b""])
        folder = Folder(Path(name), entry.uid)
        pool = Pool(entry, store, folder, LocalExecutor(), len(vectors) if exact else 0)
        pool.add(Batch(list(map(str, range(len(vectors)))), vectors, columns))
        view = pool.view()
        assert view is not None
        yield view


def context_of(
    view: PoolView,
    labels: Mapping[int, Any],
    seed: int = 0,
    platform: bool = False,
    predicts: bool = True,
    task: str = "class",
    regions: RegionsByRow | None = None,
    scores: Mapping[int, float] = {},
) -> Context:
    options: dict[str, Any] = {
        "seed": (seed,),
        "has_rejects": platform and len(labels) > 0,
        "examples": view.read(np.array([0])).compact.vectors() if platform else None,
    }
    if task != "class":
        return context_in_task(task, view, labels, regions or {}, scores, predicts, **options)
    classes = sorted({*labels.values(), *(_CLASSES if platform else ())})
    rows = np.array(list(labels), np.int64)
    numbers = np.array([classes.index(label) for label in labels.values()], np.int64)
    block, predictor = view.read(rows), None
    predicted, surprise = np.full(len(rows), -1), np.full(len(rows), np.nan)
    if len(classes) > 1:
        members = (numbers == np.arange(len(classes))[:, None]).astype("f4")
        means = members @ block.compact.vectors() / np.maximum(members.sum(1, keepdims=True), 1)
        predictor = _NearestMean(means, platform)
        # The first half were shown before there was a model.
        later = np.arange(len(rows) // 2, len(rows))
        probabilities = predictor.beliefs(block).probabilities
        predicted[later] = probabilities[later].argmax(axis=1)
        surprise[later] = 1 - probabilities[later, numbers[later]]
    return Context(
        view,
        classes,
        Labelled(rows, numbers, predicted, surprise),
        block,
        predictor if predicts else None,
        signals=GivenSignals(classes, {}, scores),
        **options,
    )


@dataclass(frozen=True)
class Case:
    name: str
    view: PoolView
    context: Callable[..., Context]  # a new one at each call
    has_ties: bool  # where rounding alone can reorder the items


def _label(task: str, row: int) -> Any:
    """Some tags and regions are empty, and the numbers are skewed."""
    name, has_any = _CLASSES[row % 3], row % 4 < 3
    kinds = {"tags": [name] * has_any, "number": 10.0 ** (row % 7), "regions": {name: row % 5 + 1}}
    return {} if task == "regions" and not has_any else kinds.get(task, name)


def _sent(task: str, items: int) -> dict[str, Any]:
    """The platform has passed over every third item."""
    rows = [row for row in range(items) if row % 3 < 2]
    regions = {row: [(_CLASSES[n], (row + n) % 11 / 10) for n in range(row % 5)] for row in rows}
    return {
        "scores": {row: row % 17 - 5.0 for row in rows},
        "regions": regions if task == "regions" else {},
    }


def cases(
    tasks: Collection[str], numbers: Collection[str] = (), texts: Collection[str] = ()
) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    truth = np.arange(_ITEMS) % 3
    blobs = (rng.normal(size=(3, _DIM))[truth] + rng.normal(size=(_ITEMS, _DIM))).astype("f4")
    copies = blobs[np.arange(_ITEMS) % 6] * (np.arange(_DIM) > 0)
    copies[0] = 0
    missing = np.arange(_ITEMS) % 7 == 6
    attributes: dict[str, Array] = {
        name: np.where(missing, np.nan, rng.integers(1, 30, _ITEMS)) for name in numbers
    } | {name: np.where(missing, "", rng.choice(list("pqrst"), _ITEMS)) for name in texts}
    pools = {
        "an ordinary pool": (blobs, EMBEDDING, True),
        "a pool of features": (blobs * np.logspace(-3, 3, _DIM, dtype="f4"), FEATURES, True),
        "a pool on the approximate path": (blobs, EMBEDDING, False),
        "a pool of copies, with a constant column and a zero vector": (copies, FEATURES, True),
        "a pool of three items": (blobs[:3], EMBEDDING, True),
        "a pool of one item": (blobs[:1], EMBEDDING, True),
    }
    stages: dict[str, tuple[Sequence[int], bool]] = {
        "no labels": ((), False),
        "labels of one class": ((0, 3, 6), False),
        "one label for each of two classes": ((0, 1), False),
        "many labels": (range(60), False),
        "a platform's predictions and no labels": ((), True),
        "a platform's predictions, rejects and a class with no label": (range(60), True),
    }
    known = [task for task in EVERY_TASK if task in tasks]
    for pool, (vectors, geometry, exact) in pools.items():
        theirs = {name: values[: len(vectors)] for name, values in attributes.items()}
        has_ties = len(np.unique(vectors, axis=0)) < _ITEMS
        with temporary_pool(vectors, geometry, theirs, exact) as view:
            for task, (stage, (rows, platform)) in product(known, stages.items()):
                labels = {row: _label(task, row) for row in rows if row < len(vectors)}
                sent = _sent(task, len(vectors)) if platform else {}
                context = partial(context_of, view, labels, platform=platform, task=task, **sent)
                kind = "" if task == "class" else f", in the {task} task"
                yield Case(f"{pool}, with {stage}{kind}", view, context, has_ties)
