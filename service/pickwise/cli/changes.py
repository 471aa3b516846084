"""The subcommands of `campaign` for when its classes or embeddings change."""

from typing import Any

import click
from google.protobuf.json_format import MessageToDict

from pickwise.cli.output import counted, json_option, print_json, print_table, say
from pickwise.cli.parameters import yes_option
from pickwise.cli.remote import remote
from pickwise.errors import listed
from pickwise_client import Client


def _names(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    names: dict[str, str] = {}
    for pair in pairs:
        # A doubled sign stands for one in a name. No argument can hold a NUL.
        parts = [part.replace("\0", "=") for part in pair.replace("==", "\0").split("=")]
        if len(parts) != 2 or not all(parts):
            raise click.BadParameter(f"{pair!r} is not OLD=NEW. Write an = within a name as ==")
        if names.setdefault(*parts) != parts[1]:
            raise click.BadParameter(
                f"{parts[0]!r} has two new names. To divide it, use `campaign split-class`"
            )
    return names


@click.command("map-classes")
@click.argument("name")
@click.argument("names", nargs=-1, required=True, callback=_names, metavar="OLD=NEW...")
@json_option
@remote
def map_classes(client: Client, name: str, names: dict[str, str], as_json: bool) -> None:
    """Rename classes, all at once. Those that end up with the same name are merged for good."""
    counts = dict(sorted(client.map_classes(name, names).class_counts.items()))
    if as_json:
        print_json({"names": names, "class_counts": counts})
    else:
        rows = ((old, new, counts.get(new, 0)) for old, new in names.items())
        print_table(("old name", "new name", "labels now"), rows)


@click.command("split-class")
@click.argument("name")
@click.argument("old", metavar="CLASS")
@click.argument("into", nargs=-1, required=True, metavar="NEW NEW...")
@yes_option
@json_option
@remote
def split_class(
    client: Client, name: str, old: str, into: tuple[str, ...], yes: bool, as_json: bool
) -> None:
    """Divide a class, and queue its items for new labels. The old ones stay in the history."""
    if not yes and (count := client.get_campaign(name).class_counts.get(old, 0)):
        question = f"Take back the {counted(count, 'label')} of {old!r}, to be given again?"
        click.confirm(question, abort=True, err=True)
    requeued = client.split_class(name, old, into)
    if as_json:
        print_json({"split": old, "into": into, "requeued": requeued})
    else:
        items = counted(requeued, "item")
        say(f"Split {old!r} into {listed(into)}. The next displays begin with its {items}.")


@click.command()
@click.argument("source")
@click.argument("name")
@click.option("--pool", metavar="NAME", help="The copy's pool.  [default: that of SOURCE]")
@json_option
@remote
def clone(client: Client, source: str, name: str, pool: str | None, as_json: bool) -> None:
    """Copy a campaign with its labels, such as to new embeddings. Items are matched by id."""
    made = client.clone_campaign(source, name, pool)
    copy = made.campaign
    if as_json:
        facts = {"campaign": name, "pool": copy.pool, "labelled_items": copy.labelled_items}
        missing = {"missing": made.missing, "missing_ids": list(made.missing_ids)}
        print_json(facts | missing | {"left_behind": list(made.left_behind)})
        return
    items = counted(copy.labelled_items, "labelled item")
    say(f"Created campaign {name!r} on pool {copy.pool!r}, with {items}.")
    if made.missing:
        say(
            f"The pool lacks {counted(made.missing, 'item')} of {source!r}, whose answers are not"
            f" copied: {listed(made.missing_ids, 5)}. With --json, a clone lists them all.",
            err=True,
        )
    for sentence in made.left_behind:
        say(sentence, err=True)


@click.command("compare-embeddings")
@click.argument("name")
@click.argument("pools", nargs=-1, required=True, metavar="POOL...")
@json_option
@remote
def compare_embeddings(client: Client, name: str, pools: tuple[str, ...], as_json: bool) -> None:
    """Say whether the campaign's labels are learned best from its own pool or from another."""
    found = client.compare_embeddings(name, pools)
    if as_json:
        options: dict[str, Any] = {"always_print_fields_with_no_presence": True}
        print_json(MessageToDict(found, preserving_proto_field_name=True, **options))
        return
    best, *others = found.scores
    rows = [(s.pool, f"{s.score:.3f}", f"{s.behind:.3f} ± {s.margin:.3f}") for s in others]
    header = "pool", found.metric.replace("_", " "), "behind the best (95%)"
    print_table(header, [(best.pool, f"{best.score:.3f}", ""), *rows])
    say("")
    say(f"Scored on {found.scored_items:,} of {counted(found.items, 'labelled item')}.")
    for score in found.scores:
        if score.missing:
            lacking = counted(score.missing, "more item")
            say(f"Pool {score.pool!r} lacks {lacking}, which no pool was scored on.")
    say(found.verdict)
