import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from google.protobuf.json_format import MessageToDict

from pickwise.cli import changes
from pickwise.cli.class_names import Naming, embed_classes, naming_options
from pickwise.cli.columns import FORMAT_FIELDS, options_for
from pickwise.cli.diagnose import diagnose
from pickwise.cli.options import FILE, Command
from pickwise.cli.output import counted, json_option, print_facts, print_json, print_table, say
from pickwise.cli.parameters import add_options, yes_option
from pickwise.cli.remote import remote, task_of
from pickwise.errors import InvalidError, listed
from pickwise.tables import Columns
from pickwise.tables.answers import read_classes
from pickwise_client import Client
from pickwise_client.v1 import campaigns_pb2 as pb

_COUNT = click.IntRange(0, 2**32 - 1)
_COST = click.FloatRange(0)


def _classes(ctx: click.Context, param: click.Parameter, text: str | None) -> list[str] | None:
    if text is None:
        return None
    records = csv.reader(text.splitlines(), skipinitialspace=True)
    return list(dict.fromkeys(name.strip() for names in records for name in names if name.strip()))


def _pins(ctx: click.Context, param: click.Parameter, pins: tuple[str, ...]) -> dict[str, float]:
    try:
        return {term: float(weight) for term, weight in (pin.split("=") for pin in pins)}
    except ValueError as error:
        raise click.BadParameter("must be TERM=WEIGHT, such as margin=2") from error


def _changeable(command: Command) -> Command:
    """The settings that can be given both at the start and later."""
    return add_options(
        command,
        click.option(
            "--classes",
            callback=_classes,
            metavar="A,B,...",
            help="Refuse any other label. A name with a comma goes in double quotes.",
        ),
        click.option("--budget", type=_COUNT, help="The most labels; 0 for no limit."),
        click.option("--cost-budget", type=_COST, help="The most cost; 0 for no limit."),
        click.option(
            "--audit-share",
            type=click.FloatRange(0, 1),
            help="The share of each display drawn at random, to measure accuracy on.",
        ),
        click.option(
            "--pin",
            "pinned_weights",
            multiple=True,
            callback=_pins,
            metavar="TERM=WEIGHT",
            help="Hold a weight at this value.",
        ),
    )


def _strategy(found: pb.Campaign) -> str:
    return "custom" if found.settings.HasField("custom_strategy") else found.settings.strategy


def _out_of(used: str, limit: float) -> str:
    return f"{used} of {limit:,.10g}" if limit else used


def _weights(weights: Mapping[str, float]) -> str:
    return ", ".join(f"{term} {weight:.3g}" for term, weight in sorted(weights.items()))


def _as_json(found: pb.Campaign) -> dict[str, Any]:
    """With the proto's field names, and with the fields that are at their defaults."""
    fields = MessageToDict(
        found, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    fields["settings"]["seed"] = found.settings.seed  # protobuf writes 64 bits as text
    fields["settings"]["task"] = task_of(found)
    return fields


def _print_campaign(found: pb.Campaign, as_json: bool) -> None:
    settings = found.settings
    if as_json:
        print_json(_as_json(found))
        return
    print_facts(
        {
            "campaign": found.name,
            "pool": found.pool,
            "task": task_of(found),
            "strategy": f"{_strategy(found) or 'auto'}, seed {settings.seed}",
            "labels": _out_of(f"{found.labels:,}", settings.budget),
            "labelled items": f"{found.labelled_items:,}",
            "queued again": f"{found.requeued:,}" if found.requeued else None,
            "test items": f"{found.test_items:,}" if found.test_items else None,
            "leased": f"{found.leased:,}",
            "displays": f"{found.displays:,}",
            "cost": _out_of(f"{found.spent:,.10g}", settings.cost_budget),
            "weights": _weights(found.weights),
            "pinned": _weights(settings.pinned_weights),
        }
    )
    vectors = dict(found.class_vector_counts)
    if counts := dict.fromkeys([*settings.classes, *vectors], 0) | dict(found.class_counts):
        header = ("class", "labels", "vectors")[: 3 if vectors else 2]
        names = sorted(counts, key=lambda name: (-counts[name], name))
        say("")
        print_table(header, ((n, counts[n], vectors.get(n, 0))[: len(header)] for n in names))


@click.group()
def campaign() -> None:
    """Create, inspect, change and delete campaigns."""


@campaign.command()
@click.argument("name")
@click.option("--pool", required=True, metavar="NAME", help="The items to choose from.")
@click.option("--strategy", default="auto", show_default=True, help="How items are chosen.")
@click.option("--seed", type=click.IntRange(0, 2**64 - 1), help="For random choices.  [default: 0]")
@_changeable
@click.option(
    "--classes-from",
    type=FILE,
    help="Take the classes from this table's labels. The labels themselves are not sent.",
)
@naming_options
@options_for("task", "label", *FORMAT_FIELDS, "exact_labels")
@click.option(
    "--weights-from", metavar="CAMPAIGN", help="Start from the weights that it has learned."
)
@click.option("--labels-per-item", type=click.IntRange(1), help="Annotators for each item.")
@click.option("--display-cost", type=_COST, help="The cost of each display.")
@click.option("--item-cost", type=_COST, help="Of an item without a cost.  [default: 1]")
@json_option
@remote
def create(
    client: Client,
    name: str,
    classes_from: Path | None,
    naming: Naming,
    columns: Columns,
    as_json: bool,
    **settings: Any,
) -> None:
    """Start a campaign on a pool.

    With a list of classes, it embeds their names with the pool's model, and starts from those.
    """
    if columns.task == "number" and (classes_from or settings["classes"] or naming.is_asked_for):
        raise click.UsageError("--task number has no classes")
    if classes_from is not None:
        if not (found := read_classes(classes_from, columns)):
            raise click.BadParameter("its column of labels is empty", param_hint="--classes-from")
        settings["classes"] = list(dict.fromkeys([*(settings["classes"] or ()), *found]))
    names = settings["classes"] or []
    if naming.wants_names and not names:
        raise click.UsageError("there are no names to embed: give --classes or --classes-from")
    described = naming.described(columns, names, closed=bool(names))
    embedded = embed_classes(client, settings["pool"], naming, names, described)
    given = {setting: value for setting, value in settings.items() if value is not None}
    created = client.create_campaign(
        name, task=columns.task or "class", class_vectors=embedded.vectors, **given
    )
    if as_json:
        print_json(_as_json(created))
    else:
        classes = listed(created.settings.classes, 12) or "whichever the labels bring"
        task = "" if columns.task == "class" else f", with the task {columns.task!r}"
        takes = "" if columns.task == "number" else f" Classes: {classes}"
        say(f"Created campaign {name!r} on pool {created.pool!r}{task}.{takes}")
    embedded.report()


@campaign.command("list")
@json_option
@remote
def list_campaigns(client: Client, as_json: bool) -> None:
    """List the campaigns."""
    campaigns = client.list_campaigns()
    if as_json:
        print_json(list(map(_as_json, campaigns)))
    elif campaigns:
        print_table(
            ("campaign", "pool", "strategy", "labels", "leased", "displays", "task"),
            (
                (c.name, c.pool, _strategy(c), c.labels, c.leased, c.displays, task_of(c))
                for c in campaigns
            ),
        )
    else:
        say("There are no campaigns. `pickwise campaign create` starts one.")


@campaign.command()
@click.argument("name")
@json_option
@remote
def show(client: Client, name: str, as_json: bool) -> None:
    """Show a campaign's progress, weights and classes."""
    _print_campaign(client.get_campaign(name), as_json)


@campaign.command()
@click.argument("name")
@click.option("--strategy", help="How items are chosen from now on.")
@_changeable
@click.option("--add-class", multiple=True, metavar="NAME", help="Add it to the list of classes.")
@naming_options
@click.option(
    "--clear-class-vectors", is_flag=True, help="Forget the names and descriptions embedded so far."
)
@options_for(*FORMAT_FIELDS, "exact_labels")
@click.option("--unpin", is_flag=True, help="Let every weight be learned again.")
@json_option
@remote
def update(
    client: Client,
    name: str,
    add_class: tuple[str, ...],
    naming: Naming,
    clear_class_vectors: bool,
    columns: Columns,
    unpin: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Change a campaign's settings. --classes and --pin replace the old ones.

    Where the other classes have vectors, it embeds the name of a new class. --names embeds the name
    of every class that has no vector.
    """
    if not settings["pinned_weights"] and not unpin:
        settings["pinned_weights"] = None
    changes_classes = add_class or naming.is_asked_for or clear_class_vectors
    if not changes_classes and all(value is None for value in settings.values()):
        raise click.UsageError(
            "give --classes, --add-class, --names, --descriptions, --clear-class-vectors, --budget,"
            " --cost-budget, --audit-share, --strategy, --pin or --unpin"
        )
    before = client.get_campaign(name)
    if naming.is_asked_for and task_of(before) == "number":
        raise InvalidError("a campaign whose task is 'number' has no classes")
    closed = before.settings.classes if settings["classes"] is None else settings["classes"]
    having = [] if clear_class_vectors else list(before.class_vector_counts)
    classes = dict.fromkeys([*closed, *add_class] if closed else [*before.class_counts, *having])
    if naming.wants_names and not classes:
        raise click.UsageError("there are no names to embed: give --classes")
    unnamed = classes.keys() - having
    if not naming.wants_names:  # a campaign that has gone without names stays so
        follows = closed and not clear_class_vectors and (having or not before.settings.classes)
        unnamed = unnamed - {*before.settings.classes} if follows else set()
    described = naming.described(columns, classes, closed=bool(closed))
    embedded = embed_classes(client, before.pool, naming, sorted(unnamed), described)
    settings["class_vectors" if clear_class_vectors else "add_class_vectors"] = embedded.vectors
    _print_campaign(client.update_campaign(name, add_classes=add_class, **settings), as_json)
    embedded.report()
    if naming.wants_names and (kept := sorted((classes.keys() & having) - described.keys())):
        say(
            f"The vectors of {listed(kept, 3)} stay as they were. To embed those names anew, add"
            " --clear-class-vectors.",
            err=True,
        )


campaign.add_command(diagnose)
campaign.add_command(changes.map_classes)
campaign.add_command(changes.split_class)
campaign.add_command(changes.clone)
campaign.add_command(changes.compare_embeddings)


@campaign.command()
@click.argument("name")
@yes_option
@json_option
@remote
def delete(client: Client, name: str, yes: bool, as_json: bool) -> None:
    """Delete a campaign with all its labels. Its pool stays."""
    if not yes:
        labels = counted(client.get_campaign(name).labels, "label")
        click.confirm(f"Delete campaign {name!r} and its {labels}?", abort=True, err=True)
    client.delete_campaign(name)
    print_json({"deleted": name}) if as_json else say(f"Deleted campaign {name!r}.")
