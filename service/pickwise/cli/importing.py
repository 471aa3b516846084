from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import click
import numpy as np

from pickwise.cli.columns import ITEM_FIELDS, options_for
from pickwise.cli.output import counted, json_option, print_facts, print_json, progress, say
from pickwise.cli.parameters import file_argument
from pickwise.cli.pools import pool_facts
from pickwise.cli.remote import remote
from pickwise.errors import InvalidError, listed
from pickwise.tables import Columns, ItemReader, Items
from pickwise.tables.ahead import read_ahead
from pickwise_client import Client, PickwiseError

_OUTCOMES = ("added", "replaced", "unchanged")
_SAMPLE = 1000


@click.command("import")
@file_argument
@click.option("--pool", required=True, metavar="NAME", help="Created if it does not exist.")
@click.option(
    "--geometry",
    type=click.Choice(["embedding", "features"]),
    help="How a new pool's vectors compare.  [default: features for named columns of numbers,"
    " otherwise embedding]",
)
@click.option("--id-prefix", default="", help="Put before every id, to keep two files' ids apart.")
@click.option("--replace", is_flag=True, help="Let a known id take a different vector.")
@options_for(*ITEM_FIELDS)
@json_option
@remote
def import_items(
    client: Client,
    file: Path,
    pool: str,
    geometry: str | None,
    id_prefix: str,
    replace: bool,
    columns: Columns,
    as_json: bool,
) -> None:
    """Add the items in FILE (npy, npz, Parquet, CSV or JSON Lines) to a pool.

    Columns other than the id, the vector and the label become attributes. Labels are not sent.
    Importing a file again changes nothing, so an import that was cut short can be repeated.
    """
    reader, outcomes = ItemReader(file, columns), Counter[str]()
    try:
        with progress() as report:
            for items in _fitting(client, pool, geometry, reader):
                ids = [id_prefix + item for item in items.ids] if id_prefix else items.ids
                upload = client.add_items(
                    pool, ids, items.vectors, items.attributes, replace=replace
                )
                outcomes.update({outcome: getattr(upload, outcome) for outcome in _OUTCOMES})
                report(items.progress, counted(outcomes.total(), "item"))
    except (InvalidError, PickwiseError) as error:
        raise InvalidError(_explained(error, reader, outcomes.total())) from error
    facts = pool_facts(client.get_pool(pool))
    if as_json:
        print_json({"pool": facts, **outcomes, "columns": reader.roles})
        return
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items() if count)
    say(
        f"Read {counted(outcomes.total(), 'item')}: {counts}. Pool {pool!r} has {facts['size']:,},"
        f" of dimension {facts['dim']} and geometry {facts['geometry']}."
    )
    _print_roles(reader)


def _fitting(
    client: Client, pool: str, geometry: str | None, reader: ItemReader
) -> Iterator[Items]:
    """The file's chunks. The pool is created, or compared with the file, once the first is read."""
    chunks = read_ahead(reader)
    first = next(chunks)
    dim = first.vectors.shape[1]
    try:
        found = pool_facts(client.get_pool(pool))
    except PickwiseError as error:
        if error.code != "NOT_FOUND":
            raise
        found = pool_facts(client.create_pool(pool, dim, geometry or first.geometry or "embedding"))
    if found["dim"] != dim:
        raise InvalidError(
            f"pool {pool!r} has dimension {found['dim']}, but {reader.path} has {dim},"
            f" from {listed(reader.vector.names, 8)}"
        )
    if geometry not in (None, found["geometry"]):
        raise InvalidError(f"pool {pool!r} already has geometry {found['geometry']}")
    if reader.vector.spread and not reader.columns.vector:
        _check_column_order(client, pool, reader, first)
    yield first
    del first
    yield from chunks


def _check_column_order(client: Client, pool: str, reader: ItemReader, items: Items) -> None:
    """A pool does not know its columns' names, so only their values can show a change of order."""
    ids = list(islice(client.item_ids(pool, _SAMPLE), _SAMPLE))
    stored = client.get_items(pool, ids, with_vectors=True).vectors if ids else None
    if stored is None:
        return
    low, high, middle = stored.min(0), stored.max(0), np.median(items.vectors, axis=0)
    strays = np.flatnonzero((middle < low) | (middle > high))
    fits = (middle[strays, None] >= low[strays]) & (middle[strays, None] <= high[strays])
    # Alike columns fit one another anyway, so each stray must fit one other stray and no more.
    if len(strays) > 1 and (fits.sum(0) == 1).all() and (fits.sum(1) == 1).all():
        raise InvalidError(
            f"the columns {listed(reader.vector.names[index] for index in strays)} of {reader.path}"
            f" seem to stand in another order than in pool {pool!r}."
            " Name the vector's columns in the pool's order, each with --vector-column"
        )


def _explained(error: Exception, reader: ItemReader, stored: int) -> str:
    message = str(error)
    if isinstance(error, PickwiseError):
        # The server counts within one chunk, and does not know the command's options.
        message = message.partition(". The first ")[0].replace("set replace", "give --replace")
        stored += error.stored
        if error.code == "ALREADY_EXISTS" and reader.id_column is None and reader.vector.names:
            message += ". This file's ids are its row numbers: to add it, give --id-prefix"
    if stored:
        message += f". Stored: the first {counted(stored, 'item')}; it is safe to import them again"
    return message


def _print_roles(reader: ItemReader) -> None:
    attributes = (f"{name!r} ({kind})" for name, kind in reader.roles["attributes"].items())
    label = reader.label_column
    print_facts(
        {
            "ids": "row numbers from 0" if reader.id_column is None else repr(reader.id_column),
            "vector": listed(reader.vector.names, 20),
            "attributes": ", ".join(attributes),
            "left out": listed(reader.left_out),
            "labels": label and f"{label!r}, not sent: `pickwise label` submits labels",
        }
    )
