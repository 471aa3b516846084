from dataclasses import asdict
from datetime import datetime

import click

from pickwise.cli.output import counted, json_option, print_json, print_table, say
from pickwise.cli.remote import remote
from pickwise_client import Client


@click.command()
@click.argument("campaign")
@click.option("--open", "only_open", is_flag=True, help="Only those whose lease still holds items.")
@click.option(
    "--release",
    type=click.IntRange(1),
    metavar="NUMBER",
    help="End this display's lease, so that its items are offered again.",
)
@json_option
@remote
def displays(
    client: Client, campaign: str, only_open: bool, release: int | None, as_json: bool
) -> None:
    """List the displays of CAMPAIGN, the oldest first. --json also names the items still held."""
    if release is not None:
        count = client.release_lease(campaign, release)
        print_json({"released": count}) if as_json else say(f"Released {counted(count, 'item')}.")
        return
    found = list(client.list_displays(campaign, open=only_open))
    if as_json:
        print_json([asdict(one, dict_factory=_with_iso_times) for one in found])
    elif found:
        print_table(
            ("display", "annotator", "kind", "handed out", "items", "held", "until"),
            (
                (
                    *(one.number, one.annotator, "review" if one.review else "labelling"),
                    *(_local(one.time), one.size, len(one.open_ids), _local(one.expires_at)),
                )
                for one in found
            ),
        )
    else:
        say(f"Campaign {campaign!r} has no {'open lease' if only_open else 'display yet'}.")


def _with_iso_times(fields: list[tuple[str, object]]) -> dict[str, object]:
    return {n: value.isoformat() if isinstance(value, datetime) else value for n, value in fields}


def _local(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M %Z}" if time else ""
