"""`pickwise test-set`"""

from pathlib import Path

import click

from pickwise.cli.columns import FORMAT_FIELDS, options_for
from pickwise.cli.contents import with_contents
from pickwise.cli.ids import file_option, named_ids
from pickwise.cli.output import counted, json_option, print_json, say
from pickwise.cli.parameters import out_option
from pickwise.cli.remote import remote
from pickwise.tables import Columns
from pickwise.tables.writing import WRITERS, write_table
from pickwise_client import Client


def _report(client: Client, campaign: str, verb: str, moved: list[str], as_json: bool) -> None:
    size = len(client.test_items(campaign))
    if as_json:
        print_json({"ids": moved, "test_items": size})
    else:
        say(f"{verb} {counted(len(moved), 'item')}. The test set has {counted(size, 'item')}.")


@click.group("test-set")
def test_set() -> None:
    """Set items aside to test the model on. `pickwise campaign diagnose` gives the scores."""


@test_set.command()
@click.argument("campaign")
@click.argument("ids", nargs=-1)
@file_option
@click.option("--count", type=click.IntRange(1), help="Draw this many items at random.")
@options_for("id", *FORMAT_FIELDS)
@json_option
@remote
def add(
    client: Client,
    campaign: str,
    ids: tuple[str, ...],
    file: Path | None,
    count: int | None,
    columns: Columns,
    as_json: bool,
) -> None:
    """Add items to the test set. No model learns from their labels."""
    if bool(ids or file) == bool(count):
        raise click.UsageError("give --count, or else IDS or --file")
    named = None if count else named_ids(ids, file, columns)
    moved = client.set_aside_items(campaign, named, count=count)
    _report(client, campaign, "Set aside", moved, as_json)


@test_set.command()
@click.argument("campaign")
@click.argument("ids", nargs=-1)
@file_option
@click.option("--all", "everything", is_flag=True, help="Empty the test set.")
@options_for("id", *FORMAT_FIELDS)
@json_option
@remote
def release(
    client: Client,
    campaign: str,
    ids: tuple[str, ...],
    file: Path | None,
    everything: bool,
    columns: Columns,
    as_json: bool,
) -> None:
    """Take items out of the test set, so that the models learn from their labels."""
    if bool(ids or file) == everything:
        raise click.UsageError("give --all, or else IDS or --file")
    named = client.test_items(campaign) if everything else named_ids(ids, file, columns)
    moved = client.set_aside_items(campaign, named, release=True)
    _report(client, campaign, "Released", moved, as_json)


@test_set.command("list")
@click.argument("campaign")
@out_option(WRITERS, help="Write a table, with the items' texts or paths.")
@json_option
@remote
def list_items(client: Client, campaign: str, out: Path | None, as_json: bool) -> None:
    """List the ids of the test set."""
    ids = client.test_items(campaign)
    if out is not None:
        write_table(out, *with_contents(client, campaign, {"id": str}, [[(one,) for one in ids]]))
    if as_json:
        print_json({"ids": ids})
    elif out is not None:
        say(f"Wrote {counted(len(ids), 'item')} to {out}.")
    else:
        for item in ids:
            say(item)
