"""A checkpoint holds a pool's items in pages, so that it rewrites only those that have changed."""

import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pickwise.arrays import Array, Bools, Ints, are_in
from pickwise.pool.attributes import as_message, from_message
from pickwise.pool.directory import RECORD, REPLACED
from pickwise.store.events.pool_pb2 import ItemPage

PAGE_ROWS = 2**13
_STORED = np.dtype([("row", "<i4"), ("alive", "?"), ("record", RECORD)])


def pages_of(rows: Ints) -> set[int]:
    return set(np.unique(rows // PAGE_ROWS).tolist())


def in_pages(rows: Ints, pages: Collection[int]) -> Bools:
    return are_in(rows // PAGE_ROWS, list(pages))


@dataclass(frozen=True)
class Table:
    """All that a pool holds about some of its items, less their vectors. The rows ascend."""

    rows: Ints
    ids: Array
    alive: Bools
    records: Array
    replaced: Array  # in the order of the rows
    attributes: Mapping[str, tuple[Ints, Array]]  # the rows that have a value, and their values

    def without(self, rows: Ints, segments: Ints) -> Table:
        """Less those items, and the replaced vectors in those segments."""
        table = self._only(lambda theirs: ~are_in(theirs, rows))
        return replace(table, replaced=table.replaced[~are_in(table.replaced["segment"], segments)])

    def page(self, number: int) -> Table:
        bounds = np.array([number, number + 1]) * PAGE_ROWS
        return self._only(lambda rows: slice(*rows.searchsorted(bounds)))

    def _only(self, which: Callable[[Ints], Bools | slice]) -> Table:
        part, attributes = which(self.rows), {}
        for name, (rows, values) in self.attributes.items():
            attributes[name] = rows[theirs := which(rows)], values[theirs]
        columns = self.rows[part], self.ids[part], self.alive[part], self.records[part]
        return Table(*columns, self.replaced[which(self.replaced["row"])], attributes)

    def to_page(self, names: Mapping[int, str]) -> ItemPage:
        """`names` are those of the segments, by their numbers in the records."""
        stored = np.empty(len(self.rows), _STORED)
        stored["row"], stored["alive"], stored["record"] = self.rows, self.alive, self.records
        used = np.union1d(self.records["segment"], self.replaced["segment"]).tolist()
        return ItemPage(
            ids=self.ids.tolist(),
            records=_compressed(stored),
            replaced=_compressed(self.replaced),
            segments={number: names[number] for number in used},
            attributes=[as_message(n, *of) for n, of in self.attributes.items() if len(of[0])],
        )

    @classmethod
    def of_page(cls, page: ItemPage, number_of: Callable[[str], int]) -> Table:
        stored, replaced = _expanded(page.records, _STORED), _expanded(page.replaced, REPLACED)
        records, theirs = stored["record"].copy(), np.array(sorted(page.segments))
        ours = np.array([number_of(page.segments[number]) for number in theirs.tolist()])
        for table in (records, replaced):
            table["segment"] = ours[theirs.searchsorted(table["segment"])]
        rows, ids = stored["row"].astype(np.int64), np.array(list(page.ids), object)
        attributes = {values.name: from_message(values) for values in page.attributes}
        return cls(rows, ids, stored["alive"], records, replaced, attributes)


def _compressed(table: Array) -> bytes:
    """Byte by byte down the columns, where most values repeat or count up."""
    return zlib.compress(table.view(np.uint8).reshape(len(table), table.itemsize).T.tobytes(), 1)


def _expanded(data: bytes, dtype: np.dtype) -> Array:
    columns = np.frombuffer(zlib.decompress(data), np.uint8).reshape(dtype.itemsize, -1)
    return columns.T.flatten().view(dtype)
