import dataclasses
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click

from pickwise.cli.columns import ITEM_FIELDS, options_for
from pickwise.cli.filling import Filler
from pickwise.cli.output import counted, json_option, print_facts, print_json, progress, say
from pickwise.cli.parameters import file_argument
from pickwise.cli.pools import pool_facts
from pickwise.cli.remote import remote
from pickwise.cli.text_model import shows_images
from pickwise.embedding.stated import lasting_name, model_of
from pickwise.errors import InvalidError, listed
from pickwise.tables import Columns, ItemReader, Items
from pickwise.tables.ahead import read_ahead
from pickwise.tables.index import id_source
from pickwise.tables.missing import missing_note
from pickwise.tables.roles import are_numbered
from pickwise_client import Client, EmbeddingModel, PickwiseError
from pickwise_client.v1.pools_pb2 import Pool

_OUTCOMES = ("added", "replaced", "unchanged")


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
@click.option(
    "--model",
    metavar="NAME",
    help="The model that made the vectors, which a new pool records.  [default: the one that"
    " `pickwise embed` noted in FILE]",
)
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
    model: str | None,
    columns: Columns,
    as_json: bool,
) -> None:
    """Add the items in FILE (npy, npz, Parquet, CSV, JSON or a workbook) to a pool.

    Columns other than the id, the vector and the label become attributes. Labels are not sent.
    Importing a file again changes nothing, so an import that was cut short can be repeated.
    """
    known, outcomes, missing = _existing(client, pool), Counter[str](), 0
    if known is not None:
        if geometry not in (None, its_own := pool_facts(known)["geometry"]):
            raise InvalidError(f"pool {pool!r} already has geometry {its_own}")
        geometry = its_own
    stated = _stated_model(file, model)
    measurements = () if known is None else known.columns
    columns = dataclasses.replace(columns, no_labels=True)
    new_reader = partial(ItemReader, file, columns, geometry, measurements, lasting_ids=True)
    reader = new_reader()
    filler = Filler(client, known, lambda: _fitting(client, pool, new_reader(), stated), replace)
    try:
        with progress() as report:
            for items in _fitting(client, pool, reader, stated):
                ids = [id_prefix + item for item in items.ids] if id_prefix else items.ids
                vectors = filler.filled(ids, items.vectors) if items.missing else items.vectors
                upload = client.add_items(pool, ids, vectors, items.attributes, replace=replace)
                missing += items.missing
                outcomes.update({outcome: getattr(upload, outcome) for outcome in _OUTCOMES})
                report(items.progress, counted(outcomes.total(), "item"))
    except (InvalidError, PickwiseError) as error:
        raise InvalidError(_explained(error, reader, outcomes.total())) from error
    facts = pool_facts(client.get_pool(pool))
    if as_json:
        print_json({"pool": facts, **outcomes, "missing": missing, "columns": reader.roles})
        return
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items() if count)
    say(
        f"Read {counted(outcomes.total(), 'item')}: {counts}. Pool {pool!r} has {facts['size']:,},"
        f" of dimension {facts['dim']} and geometry {facts['geometry']}."
    )
    _print_roles(reader, missing, facts.get("model"))


def _existing(client: Client, pool: str) -> Pool | None:
    try:
        return client.get_pool(pool)
    except PickwiseError as error:
        if error.code != "NOT_FOUND":
            raise
    return None


def _stated_model(file: Path, name: str | None) -> EmbeddingModel | None:
    """A `name` takes the place of the file's own, whose prompt still holds."""
    stated = model_of(file)
    if name:
        stated = EmbeddingModel() if stated is None else stated
        stated.name = lasting_name(name)
    return stated


def _check_model(pool: Pool, model: EmbeddingModel | None, file: Path) -> None:
    """Two models' vectors cannot be compared, even if they are equally long."""
    if model is not None and pool.HasField("model") and model.name != pool.model.name:
        raise InvalidError(
            f"pool {pool.name!r} was embedded with {pool.model.name}, but {file} with {model.name}."
            " Embed these items with the pool's model, or import them into a new pool. If the two"
            " are copies of one model, give --model with the pool's name for it"
        )


def _fitting(
    client: Client, pool: str, reader: ItemReader, model: EmbeddingModel | None
) -> Iterator[Items]:
    """The file's chunks. The pool is created, or compared with the file, once the first is read."""
    chunks = read_ahead(iter(reader))
    first = next(chunks)
    dim = first.vectors.shape[1]
    if (found := _existing(client, pool)) is None:
        names = reader.vector.names if reader.vector.spread else []
        if model is not None and shows_images(list(first.attributes)):
            model.images = True
        found = client.create_pool(
            pool, dim, first.geometry or "embedding", columns=names, model=model
        )
    _check_model(found, model, reader.path)
    if found.dim != dim:
        raise InvalidError(
            f"pool {pool!r} has dimension {found.dim}, but {reader.path} has {dim},"
            f" from {listed(reader.vector.names, 8)}"
        )
    order = _column_order(pool, list(found.columns), reader)
    yield dataclasses.replace(first, vectors=first.vectors[:, order])
    del first
    yield from (dataclasses.replace(items, vectors=items.vectors[:, order]) for items in chunks)


def _column_order(pool: str, wanted: list[str], reader: ItemReader) -> list[int] | slice:
    """Columns are matched by name. They go by position only where a side has no telling names."""
    names = reader.vector.names
    if not wanted or not reader.vector.spread or names == wanted:
        return slice(None)
    position = {name: index for index, name in enumerate(names)}
    missing = [name for name in wanted if name not in position]
    if not missing:
        return [position[name] for name in wanted]
    is_unnamed = len(missing) == len(wanted) and (are_numbered(names) or are_numbered(wanted))
    if is_unnamed or reader.columns.vector:
        return slice(None)
    raise InvalidError(
        f"pool {pool!r} has the columns {listed(missing, 8)}, which {reader.path} lacks. If they"
        " go by other names there, give all the vector's columns in the pool's order, each with"
        " --vector-column"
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


def _print_roles(reader: ItemReader, missing: int, model: str | None) -> None:
    attributes = (f"{name!r} ({kind})" for name, kind in reader.roles["attributes"].items())
    label = reader.label_column
    print_facts(
        {
            "ids": id_source(reader.id_column),
            "vector": listed(reader.vector.names, 20),
            "model": model,
            "missing": missing_note(missing) if missing else None,
            "attributes": ", ".join(attributes),
            "left out": listed(reader.left_out),
            "labels": label and f"{label!r}, not sent: `pickwise label` submits labels",
        }
    )
