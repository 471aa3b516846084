import click

from pickwise import limits
from pickwise.cli.output import json_option, print_json, print_table, say, shortened
from pickwise.cli.remote import remote
from pickwise.cli.text_model import TextModel, model_option
from pickwise.errors import InvalidError
from pickwise.tables.columns import CONTENTS
from pickwise_client import Client


@click.command()
@click.argument("pool")
@click.argument("text")
@click.option(
    "--count",
    default=10,
    type=click.IntRange(1, limits.NEIGHBOURS.most),
    show_default=True,
    help="How many items.",
)
@model_option
@json_option
@remote
def search(
    client: Client, pool: str, text: str, count: int, model: str | None, as_json: bool
) -> None:
    """List the items of POOL that are nearest in meaning to TEXT, nearest first.

    It leases nothing. To label such items, use `pickwise display --like TEXT`.
    """
    if not text.strip():
        raise click.BadParameter("must not be empty", param_hint="TEXT")
    try:
        vectors = TextModel.of(client, client.get_pool(pool), model).embed([text])
    except InvalidError as error:
        raise InvalidError(f"cannot search by text: {error}") from error
    (nearest,) = client.search(pool, vectors=vectors, count=count)
    attributes = client.get_items(pool, nearest).attributes
    contents = {name: attributes[name] for name in CONTENTS if name in attributes}
    rows = list(zip(nearest, nearest.values(), *contents.values(), strict=True))
    header = ("id", "distance", *contents)
    if as_json:
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    elif rows:
        lines = ((item, f"{far:.3f}", *map(shortened, shown)) for item, far, *shown in rows)
        print_table(header, lines)
    else:
        say(f"Pool {pool!r} is empty.", err=True)
