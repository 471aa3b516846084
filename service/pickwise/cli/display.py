from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from pickwise.cli.options import Command
from pickwise.cli.output import counted, json_option, print_json, print_table, say, shortened
from pickwise.cli.parameters import add_options, out_option
from pickwise.cli.remote import remote, task_of
from pickwise.cli.text_model import TextModel, model_option
from pickwise.embedding.class_texts import has_words
from pickwise.errors import InvalidError, listed
from pickwise.tables.columns import column_name
from pickwise.tables.writing import WRITERS, Header, write_table
from pickwise_client import Between, Client, Display, PickwiseError

Attributes = Mapping[str, Sequence[str | float | None]]
_ANSWER_COLUMNS = ("id", "label", "annotator", "outcome", "final")
_HOW_TO_FILL = {
    "tags": "tags such as `a; b`, or `none` for an item that has no tag",
    "number": "a number",
    "regions": "counts such as `car: 2; bus: 1`, or `none` for an item that has no region",
}
_SHORT = {
    "pool_exhausted": "No other item is open",
    "items_leased": "The other items are out under leases",
    "budget_exhausted": "The budget is used up, counting what is leased",
    "cost_limit": "No other item fits within --max-cost",
}


def conditions(
    where: Sequence[str], between: Sequence[tuple[str, float, float]]
) -> dict[str, list[str] | Between]:
    texts: dict[str, list[str]] = {}
    for condition in where:
        name, equals, value = condition.partition("=")
        if not equals:
            raise click.BadParameter("must be ATTRIBUTE=TEXT", param_hint="--where")
        texts.setdefault(name, []).append(value)
    ranges = {name: Between(low, high) for name, low, high in between}
    if len(texts.keys() | ranges.keys()) < len(texts) + len(between):
        raise click.BadParameter(
            "names an attribute that is already filtered", param_hint="--between"
        )
    return {**texts, **ranges}


def filter_options(command: Command) -> Command:
    """Gives the command `lease_seconds`, `where` and `between`."""
    return add_options(
        command,
        click.option(
            "--lease-seconds",
            type=click.FloatRange(0, min_open=True),
            help="How long they are held back from others.  [default: 3600]",
        ),
        click.option("--where", multiple=True, metavar="ATTRIBUTE=TEXT", help="Only such items."),
        click.option(
            "--between",
            multiple=True,
            type=(str, float, float),
            metavar="ATTRIBUTE LOW HIGH",
            help="Only items with a number in this range.",
        ),
    )


@click.command()
@click.argument("campaign")
@click.option(
    "--size", type=click.IntRange(1), help="How many items.  [default: 20, or what --max-cost buys]"
)
@click.option("--annotator", metavar="NAME", help="Who will label them.")
@filter_options
@click.option("--max-cost", type=click.FloatRange(0, min_open=True), help="Fill up to this cost.")
@click.option("--wanted-class", metavar="CLASS", help="The items likeliest to be of this class.")
@click.option(
    "--like",
    "likes",
    multiple=True,
    metavar="ID|TEXT",
    help="The items nearest to this item, or if no item has that id, to this text.",
)
@model_option
@click.option("--request-id", help="A repeated call with the same id gives the same display.")
@out_option(
    WRITERS,
    help="Write a table with an empty column `label`, for `pickwise label`. Fill it with a class,"
    " tags such as `a; b`, a number, or counts such as `car: 2; bus: 1`. `none` means no tags or"
    " regions, and an empty cell means no answer yet.",
)
@click.option("--overwrite", is_flag=True, help="Let --out replace a file.")
@json_option
@remote
def display(
    client: Client,
    campaign: str,
    size: int | None,
    where: tuple[str, ...],
    between: tuple[tuple[str, float, float], ...],
    likes: tuple[str, ...],
    model: str | None,
    out: Path | None,
    overwrite: bool,
    as_json: bool,
    **request: Any,
) -> None:
    """Get the next items to label in CAMPAIGN, under a lease."""
    check_free(out, overwrite)
    size = size or (0 if request["max_cost"] else 20)
    about = client.get_campaign(campaign)
    request["where"] = conditions(where, between)
    request |= _examples(client, about.pool, likes, model)
    found = client.select_display(campaign, size, **request)
    attributes = client.get_items(about.pool, found.ids).attributes if found.ids else {}
    if out is not None and found.ids:
        blank = [(item, None) for item in found.ids]
        write_sheet(out, {"id": str, "label": str}, blank, attributes, request["annotator"])
    if as_json:
        contributions = {term: values.tolist() for term, values in found.contributions.items()}
        expiry = found.expires_at and found.expires_at.isoformat()
        extra = {"contributions": contributions, "expires_at": expiry, "attributes": attributes}
        print_json(asdict(found) | extra)
        return
    if out is None and found.ids:
        shown = (list(map(shortened, values)) for values in attributes.values())
        print_table(("id", *attributes), zip(found.ids, *shown, strict=True))
    print_summary(found, out, _SHORT)
    if out is not None and found.ids and (how := _HOW_TO_FILL.get(task_of(about))):
        say(f"In the column `label`, write {how}. An empty cell is not an answer.", err=True)


def _examples(client: Client, pool: str, likes: Sequence[str], model: str | None) -> dict[str, Any]:
    """What names no item is a text, unless it has no words and so is a mistyped id."""
    texts = [like for like in likes if has_words(like) and not _is_id(client, pool, like)]
    ids = [like for like in likes if like not in texts]
    if not texts:
        return {"like_ids": ids}
    try:
        source = TextModel.of(client, client.get_pool(pool), model)
        vectors = source.embed(texts)
    except InvalidError as error:
        raise InvalidError(
            f"no item of pool {pool!r} has the id {texts[0][:200]!r}, and it cannot be taken as a"
            f" text: {error}"
        ) from error
    say(f"Looking for items like the text {listed(texts, 3)}, with {source.model.name}.", err=True)
    return {"like_ids": ids, "like_vectors": vectors}


def _is_id(client: Client, pool: str, text: str) -> bool:
    try:
        client.get_items(pool, [text])
    except PickwiseError as error:
        if error.code != "NOT_FOUND":
            raise
        return False
    return True


def check_free(out: Path | None, overwrite: bool) -> None:
    if out is not None and out.exists() and not overwrite:
        raise InvalidError(
            f"{out} exists, and may hold labels that were never submitted."
            " Choose another name, or give --overwrite"
        )


def write_sheet(
    out: Path,
    header: Header,
    rows: Sequence[Sequence[Any]],
    attributes: Attributes,
    annotator: str | None,
) -> None:
    """Adds the annotator, and the attributes that would not be taken for answers."""
    taken = {*_ANSWER_COLUMNS, *header}
    more: dict[str, Sequence[Any]] = {"annotator": [annotator] * len(rows)} if annotator else {}
    more |= {name: values for name, values in attributes.items() if column_name(name) not in taken}
    kinds = {
        name: float if any(isinstance(value, float) for value in values) else str
        for name, values in more.items()
    }
    page = [(*row, *rest) for row, *rest in zip(rows, *more.values(), strict=True)]
    write_table(out, {**header, **kinds}, [page])


def print_summary(found: Display, out: Path | None, reasons: Mapping[str, str]) -> None:
    """On standard error, so that the table can be piped."""
    summary = "The display is empty."
    if found.expires_at is not None:
        summary = (
            f"Display {found.number}: {counted(len(found.ids), 'item')}"
            f"{f' in {out}' if out else ''},"
            f" leased until {found.expires_at.astimezone():%Y-%m-%d %H:%M %Z}."
        )
    if found.short_reason:
        summary += f" {reasons.get(found.short_reason, found.short_reason)}."
    say(summary, err=True)
    for plugin, reason in found.failed.items():
        say(f"Warning: plugin {plugin} was left out: {reason}", err=True)
