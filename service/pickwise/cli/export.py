from itertools import batched
from pathlib import Path
from typing import Any

import click

from pickwise.cli.contents import with_contents
from pickwise.cli.output import counted, json_option, print_json, say
from pickwise.cli.parameters import out_option
from pickwise.cli.remote import remote, task_of
from pickwise.tables.label_rows import LABELS, VOTES, label_rows, vote_rows
from pickwise.tables.writing import LABEL_TYPES, WRITERS, Header, Pages, replacing, write_table
from pickwise_client import Client, predicted_labels
from pickwise_client.v1.predictions_pb2 import ListPredictionsResponse

_PAGE = 50_000
_DIGITS = 6  # the server's numbers are float32
_PREDICTIONS = {"id": str, "label": str, "confidence": float, "rejected": bool, "source": str}
_ALSO_PREDICTED: dict[str, Header] = {"number": {"deviation": float}, "regions": {"classes": list}}
_out = out_option(WRITERS, required=True, help=f"Ending in {', '.join(WRITERS)}.")
_by_frequency = click.option(
    "--by-frequency/--balanced",
    default=True,
    help="Allow for how common each class is (the default), or count every class the same.",
)


def _write(out: Path, header: Header, pages: Pages, noun: str, as_json: bool) -> None:
    count = write_table(out, header, pages)
    if as_json:
        print_json({"file": str(out), "rows": count})
    else:
        say(f"Wrote {counted(count, noun)} to {out}.")


def _predictions(page: ListPredictionsResponse, task: str) -> list[tuple[Any, ...]]:
    labels = predicted_labels(page)
    columns = [
        page.ids,
        labels,
        [round(confidence, _DIGITS) for confidence in page.confidences],
        page.rejected,
        ["person" if by_person else "model" for by_person in page.by_person],
    ]
    if task == "number":
        pairs = zip(labels, page.deviations, strict=True)
        columns.append([None if label is None else deviation for label, deviation in pairs])
    if task == "regions":  # the model says which classes are present, but not how often
        columns[1] = [label if isinstance(label, dict) else None for label in labels]
        columns.append([None if label is None else sorted(label) for label in labels])
    return list(zip(*columns, strict=True))


def _for_task(header: Header, task: str) -> Header:
    return {**header, "label": LABEL_TYPES[task]}


@click.group()
def export() -> None:
    """Write a campaign's labels, predictions or model to a file."""


@export.command()
@click.argument("campaign")
@_out
@click.option(
    "--votes", is_flag=True, help="Every annotator's answers, skips and rejects among them."
)
@click.option(
    "--withdrawn",
    is_flag=True,
    help="The labels that were taken back. `pickwise label` restores them.",
)
@click.option(
    "--history", is_flag=True, help="Every label that was corrected, taken back or queued again."
)
@json_option
@remote
def labels(
    client: Client,
    campaign: str,
    out: Path,
    votes: bool,
    withdrawn: bool,
    history: bool,
    as_json: bool,
) -> None:
    """Write each labelled item's consensus label, in a form that `pickwise label` reads."""
    items = client.labelled_items(campaign, withdrawn=withdrawn, history=history)
    header: Header
    if votes or withdrawn or history:
        header, rows, noun = VOTES, vote_rows(items), "answer"
    else:
        header, rows, noun = LABELS, label_rows(items), "label"
    header = _for_task(header, task_of(client.get_campaign(campaign)))
    pages = batched(rows, _PAGE)
    _write(out, *with_contents(client, campaign, header, pages), noun, as_json)


@export.command()
@click.argument("campaign")
@_out
@click.option("--unlabelled-only", is_flag=True, help="Leave out the items that have a label.")
@click.option(
    "--min-confidence", default=0.0, type=click.FloatRange(0, 1), help="Leave out the less sure."
)
@_by_frequency
@json_option
@remote
def predictions(client: Client, campaign: str, out: Path, as_json: bool, **choice: Any) -> None:
    """Write each item's label, or its prediction if it has none."""
    task = task_of(client.get_campaign(campaign))
    header = _for_task({**_PREDICTIONS, **_ALSO_PREDICTED.get(task, {})}, task)
    pages = (_predictions(page, task) for page in client.prediction_pages(campaign, **choice))
    _write(out, *with_contents(client, campaign, header, pages), "prediction", as_json)


@export.command()
@click.argument("campaign")
@out_option([".onnx"], required=True, help="Ending in .onnx.")
@_by_frequency
@json_option
@remote
def model(client: Client, campaign: str, out: Path, by_frequency: bool, as_json: bool) -> None:
    """Write the model as one ONNX file, which runs without Pickwise.

    The file holds vectors of the pool's items, so guard it as you guard the pool.
    """
    onnx = client.export_model(campaign, by_frequency=by_frequency)
    with replacing(out) as draft:
        draft.write_bytes(onnx)
    if as_json:
        print_json({"file": str(out), "bytes": len(onnx)})
    else:
        say(f"Wrote the model to {out} ({len(onnx) / 1e6:,.2f} MB).")
