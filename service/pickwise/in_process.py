"""An engine inside someone else's program, which it leaves as it found it."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from pickwise.arrays import Array, Ints, blocks
from pickwise.engine.engine import Engine
from pickwise.errors import ServiceError
from pickwise.pool.epochs import EXACT_ITEMS
from pickwise.pool.memory import MEMORY, usual_limit
from pickwise.pool.upload import Batch
from pickwise.selection.toolkit import Toolkit
from pickwise.store.files import scratch_folder
from pickwise.store.sqlite import SqliteStore
from pickwise.threads import SPARE
from pickwise_client import PickwiseError
from pickwise_client.transport import STORED_TRAILER

_PATIENCE_SECONDS = 1.0  # for a thread that is still at work; only a hung term takes longer
_UPLOAD_NUMBERS = 2**22
_lock = threading.Lock()
_limits: list[float] = []  # the program's own memory limit, then that of each open engine


@contextmanager
def _sharing_the_process(memory_limit: float) -> Iterator[None]:
    """Open engines share the lowest of their limits, and the last to close ends the threads."""
    with _lock:
        _limits.extend([memory_limit] if _limits else [MEMORY.limit, memory_limit])
        MEMORY.set_limit(min(_limits))
    try:
        yield
    finally:
        with _lock:
            del _limits[_limits.index(memory_limit, 1)]
            MEMORY.set_limit(min(_limits))
            if len(_limits) == 1:
                _limits.clear()
                SPARE.dismiss(_PATIENCE_SECONDS)


@contextmanager
def open_engine(
    toolkit: Toolkit,
    data_dir: Path | None = None,
    exact_items: int = EXACT_ITEMS,
    memory_limit: float | None = None,
) -> Iterator[Engine]:
    """Without `data_dir` nothing is kept. Call the engine within `libraries.single_threaded`."""
    with _sharing_the_process(memory_limit or usual_limit()), ExitStack() as opened:
        folder = data_dir or opened.enter_context(scratch_folder())
        engine = Engine(SqliteStore(folder), folder, toolkit, exact_items=exact_items)
        yield opened.enter_context(closing(engine))


def upload(
    engine: Engine,
    name: str,
    vectors: Any,
    geometry: str,
    rows: Ints | None = None,
    attributes: Mapping[str, Array] = {},
) -> None:
    """Makes a pool of all or some rows of a dense or sparse matrix, a block at a time.

    An item's id and its row in the pool are its position in `rows`.
    """
    count, dim = vectors.shape
    engine.create_pool(name, dim, geometry)
    for part in blocks(count if rows is None else len(rows), _UPLOAD_NUMBERS // dim):
        ids, chosen = (
            list(map(str, range(part.start, part.stop))),
            part if rows is None else rows[part],
        )
        block = vectors[chosen].toarray() if sparse.issparse(vectors) else vectors[chosen]
        columns = {attribute: values[chosen] for attribute, values in attributes.items()}
        engine.pool(name).add(Batch(ids, np.ascontiguousarray(block, "f4"), columns))


@contextmanager
def as_pickwise_error() -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        stored = int(error.trailers.get(STORED_TRAILER, 0))
        cause = error.__cause__ if error.status == ServiceError.status else None
        raise PickwiseError(str(error), error.status, stored) from cause
