import warnings
from pathlib import Path
from typing import Any

import click

from pickwise.cli.columns import FORMAT_FIELDS, options_for
from pickwise.cli.ids import file_option, named_ids
from pickwise.cli.output import counted, json_option, print_facts, print_json, print_table, say
from pickwise.cli.parameters import yes_option
from pickwise.cli.remote import remote
from pickwise.tables import Columns
from pickwise_client import Client
from pickwise_client.pools import OperatorNotice
from pickwise_client.v1 import pools_pb2 as pb


def pool_facts(pool: pb.Pool) -> dict[str, Any]:
    geometry = pb.Geometry.Name(pool.geometry).removeprefix("GEOMETRY_").lower()
    facts = {"name": pool.name, "size": pool.size, "dim": pool.dim, "geometry": geometry}
    if pool.HasField("model"):
        facts["model"] = pool.model.name
    if pool.model.HasField("prompt"):
        facts["prompt"] = pool.model.prompt
    return facts


@click.group()
def pool() -> None:
    """List, show and delete pools, or take items out of them. `pickwise import` creates them."""


@pool.command("list")
@json_option
@remote
def list_pools(client: Client, as_json: bool) -> None:
    """List the pools."""
    pools = list(map(pool_facts, client.list_pools()))
    if as_json:
        print_json(pools)
    elif pools:
        rows = (
            (p["name"], f"{p['size']:,}", p["dim"], p["geometry"], p.get("model", ""))
            for p in pools
        )
        print_table(("pool", "items", "dim", "geometry", "model"), rows)
    else:
        say("There are no pools. `pickwise import` creates one.")


@pool.command()
@click.argument("name")
@json_option
@remote
def show(client: Client, name: str, as_json: bool) -> None:
    """Show a pool, and the campaigns on it."""
    facts = pool_facts(client.get_pool(name))
    campaigns = [found.name for found in client.list_campaigns() if found.pool == name]
    if as_json:
        print_json(facts | {"campaigns": campaigns})
    else:
        print_facts(facts | {"size": f"{facts['size']:,}", "campaigns": ", ".join(campaigns)})


@pool.command()
@click.argument("name")
@yes_option
@json_option
@remote
def delete(client: Client, name: str, yes: bool, as_json: bool) -> None:
    """Delete a pool that no campaign uses."""
    if not yes:
        items = counted(client.get_pool(name).size, "item")
        click.confirm(f"Delete pool {name!r} and its {items}?", abort=True, err=True)
    client.delete_pool(name)
    print_json({"deleted": name}) if as_json else say(f"Deleted pool {name!r}.")


def _chosen(ids: tuple[str, ...], file: Path | None, columns: Columns) -> list[str]:
    if not (ids or file):
        raise click.UsageError("give IDS or --file")
    return list(dict.fromkeys(named_ids(ids, file, columns)))


@pool.command()
@click.argument("name")
@click.argument("ids", nargs=-1)
@file_option
@options_for("id", *FORMAT_FIELDS)
@json_option
@remote
def remove(
    client: Client,
    name: str,
    ids: tuple[str, ...],
    file: Path | None,
    columns: Columns,
    as_json: bool,
) -> None:
    """Stop offering items. Their labels stay."""
    removed = client.remove_items(name, _chosen(ids, file, columns))
    if as_json:
        print_json({"removed": removed})
    else:
        say(f"Removed {counted(removed, 'item')} from pool {name!r}.")


@pool.command()
@click.argument("name")
@click.argument("ids", nargs=-1)
@file_option
@options_for("id", *FORMAT_FIELDS)
@yes_option
@json_option
@remote
def erase(
    client: Client,
    name: str,
    ids: tuple[str, ...],
    file: Path | None,
    columns: Columns,
    yes: bool,
    as_json: bool,
) -> None:
    """Delete items for good, with their vectors, attributes and labels in every campaign."""
    chosen = _chosen(ids, file, columns)
    if not yes:
        client.get_pool(name)  # so that a wrong name is refused before the question
        items = counted(len(chosen), "item")
        question = f"Erase {items} from pool {name!r}, with any labels? This cannot be undone."
        click.confirm(question, abort=True, err=True)
    with warnings.catch_warnings(record=True, action="always", category=OperatorNotice) as caught:
        erased = client.erase_items(name, chosen)
    notice = " ".join(str(one.message) for one in caught if one.category is OperatorNotice)
    if as_json:
        print_json({"erased": erased, "unknown": len(chosen) - erased, "notice": notice})
        return
    say(f"Erased {counted(erased, 'item')} from pool {name!r}.")
    if unknown := len(chosen) - erased:
        say(f"The pool did not hold {unknown:,} of the ids.")
    if notice:
        say(notice)
