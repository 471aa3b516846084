from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from pickwise.cli.columns import FORMAT_FIELDS, options_for
from pickwise.cli.display import (
    check_free,
    conditions,
    filter_options,
    print_summary,
    write_sheet,
)
from pickwise.cli.label import class_names, submit
from pickwise.cli.options import FILE
from pickwise.cli.output import json_option, print_json, print_table, say, shortened
from pickwise.cli.parameters import out_option
from pickwise.cli.remote import remote, task_of
from pickwise.errors import InvalidError
from pickwise.tables import Columns
from pickwise.tables.review_sheet import label_text, read_review, sheet_header, sheet_row
from pickwise.tables.writing import WRITERS
from pickwise_client import Client, Display, NoLabel
from pickwise_client.v1.campaigns_pb2 import Campaign

_SIZE = 100
_SHORT = {
    "pool_exhausted": "No other item needs review",
    "items_leased": "The other items are with reviewers, whom `pickwise displays --open` lists",
}


@click.command()
@click.argument("campaign")
@click.argument("file", type=FILE, required=False)
@out_option(WRITERS, help="Write the items to this table, to be edited and sent back as FILE.")
@click.option("--overwrite", is_flag=True, help="Let --out replace a file.")
@click.option("--size", type=click.IntRange(1), help=f"How many items.  [default: {_SIZE}]")
@click.option("--annotator", default="", metavar="NAME", help="Who reviews.")
@filter_options
@options_for(*FORMAT_FIELDS, "decimal_comma", "exact_labels")
@json_option
@remote
def review(
    client: Client,
    campaign: str,
    file: Path | None,
    annotator: str,
    columns: Columns,
    as_json: bool,
    **wanted: Any,
) -> None:
    """Lease the disputed and doubtful items of CAMPAIGN, or settle those in FILE.

    \b
    pickwise review CAMPAIGN --out review.csv
    pickwise review CAMPAIGN review.csv

    In between, put `x` under `confirm` to keep the label under `current`, or write the right one
    under `label`. The column `outcome` may say reject or skip. These answers are final, and a row
    that is left as it was settles nothing.
    """
    about = client.get_campaign(campaign)
    if file is None:
        _hand_out(client, about, annotator, as_json, **wanted)
        return
    if given := [name.replace("_", "-") for name, value in wanted.items() if value]:
        raise click.UsageError(f"--{given[0]} is for getting items, so it does not go with FILE")
    answers = read_review(
        file, replace(columns, task=task_of(about)), annotator, *class_names(about)
    )
    if not answers.by_annotator:
        raise InvalidError(
            f"{file} settles nothing. Put `x` under `confirm`, or another label under `label`"
        )
    submit(client, campaign, file, answers.all_final(), as_json)


def _hand_out(
    client: Client,
    about: Campaign,
    annotator: str,
    as_json: bool,
    *,
    out: Path | None,
    overwrite: bool,
    size: int | None,
    where: Sequence[str],
    between: Sequence[tuple[str, float, float]],
    lease_seconds: float | None,
) -> None:
    check_free(out, overwrite)
    found = client.select_display(
        about.name,
        size or _SIZE,
        annotator=annotator,
        lease_seconds=lease_seconds,
        where=conditions(where, between),
        review=True,
    )
    attributes = client.get_items(about.pool, found.ids).attributes if found.ids else {}
    header = sheet_header(task_of(about))
    rows = [sheet_row(item, one) for item, one in found.reviews.items()]
    if out is not None and rows:
        write_sheet(out, header, rows, attributes, annotator)
    if as_json:
        print_json(_as_json(found) | {"attributes": attributes})
        return
    if out is None and rows:
        shown = list(header)[: list(header).index("confirm")]
        print_table(
            (*shown, *attributes),
            (
                (*map(label_text, row[: len(shown)]), *map(shortened, values))
                for row, *values in zip(rows, *attributes.values(), strict=True)
            ),
        )
    print_summary(found, out, _SHORT)
    if out is not None and rows:
        say(
            "Put `x` under `confirm` to keep a label, or write another under `label`. Then run:"
            f" pickwise review {about.name} {out}",
            err=True,
        )


def _as_json(found: Display) -> dict[str, Any]:
    """A reject is null."""

    def plain(label: Any) -> Any:
        return None if label is NoLabel.REJECT else label

    items = [
        {"id": item, **vars(one), "label": plain(one.label)}
        | {"votes": {who: plain(said) for who, said in one.votes.items()}}
        for item, one in found.reviews.items()
    ]
    return {
        "number": found.number,
        "expires_at": found.expires_at and found.expires_at.isoformat(),
        "short_reason": found.short_reason,
        "items": items,
    }
