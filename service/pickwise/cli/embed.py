from itertools import islice
from pathlib import Path

import click

from pickwise.cli.columns import FORMAT_FIELDS, options_for
from pickwise.cli.options import threads_option
from pickwise.cli.output import counted, json_option, print_facts, print_json, progress, say
from pickwise.cli.parameters import out_option
from pickwise.cli.text_model import BATCH_SIZE, NEEDS_EXTRA, has_extra, prepare_torch
from pickwise.embedding.job import Encoder, Job, Tally
from pickwise.embedding.output import attribute_names
from pickwise.embedding.sources import Source, image_source, text_source
from pickwise.errors import listed
from pickwise.tables import Columns

MODELS = {"image": "facebook/dinov2-small", "text": "sentence-transformers/all-MiniLM-L6-v2"}
_FIELDS = ("text", "id", "label", "text_attributes", "ignored", "decimal_comma", "exact_labels")
_CLASSES_SHOWN, _COLLISIONS_SHOWN = 100, 20


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@out_option([".parquet"], required=True, help="The Parquet file to write.")
@click.option(
    "--model",
    metavar="NAME",
    help=f"A Hugging Face model's name or folder.  [default: {' or '.join(MODELS.values())}]",
)
@click.option(
    "--prompt",
    metavar="TEXT",
    help="Put before every text, such as 'query: ' for e5.  [default: the model's own, if any]",
)
@options_for(*_FIELDS, *FORMAT_FIELDS, "task", "no_labels")
@click.option("--no-metadata", is_flag=True, help="Pass over a folder's metadata files.")
@click.option("--batch-size", default=BATCH_SIZE, type=click.IntRange(1), show_default=True)
@click.option("--device", default="cpu", show_default=True, help="The torch device.")
@threads_option
@json_option
def embed(
    source: Path,
    out: Path,
    model: str | None,
    prompt: str | None,
    columns: Columns,
    no_metadata: bool,
    batch_size: int,
    device: str,
    as_json: bool,
) -> None:
    """Turn SOURCE, a folder of images or a table of texts, into vectors.

    Class subfolders or a column of labels become labels. The other columns of the table, or of a
    folder's metadata.csv, are kept. Run it again after an interruption, or after SOURCE has
    changed, and it computes only the vectors that it lacks.
    """
    if not has_extra():
        raise click.ClickException(f"this {NEEDS_EXTRA}")
    if out.exists() and out.samefile(source):
        raise click.BadParameter("must not be SOURCE itself", param_hint="--out")
    if prompt is not None and source.is_dir():
        raise click.BadParameter("is for texts, and SOURCE is a folder", param_hint="--prompt")
    skipped: dict[str, str] = {}

    def skip(what: str, reason: str) -> None:
        skipped[what] = reason
        say(f"Skipped {what}: {reason}", err=True)

    if source.is_dir():
        found = image_source(source, columns, skip, not no_metadata)
    else:
        found = text_source(source, columns, skip)
    model = model or MODELS[found.kind]
    say(f"Embedding {counted(found.count, found.kind)} with {model}.", err=True)
    if found.other_files:
        say(f"Passing over {counted(found.other_files, 'other file')}.", err=True)
    encoder = _encoder(found, model, device, prompt)
    with progress() as report:

        def advance(done: int) -> None:
            report(done / found.count, counted(done, found.kind))

        tally = Job(found, encoder, batch_size, skip, advance).run(out)
    _warn_of_collisions(tally)
    attributes = list(attribute_names(found).values())
    if as_json:
        facts = {"attributes": attributes, "left_out": found.left_out, "skipped": skipped}
        print_json({"file": str(out), "model": model, **vars(tally), **facts})
        return
    say(
        f"Wrote {counted(tally.rows, 'vector')} of dimension {tally.dim}"
        f"{', with labels,' if tally.labelled else ''} to {out}: {tally.computed:,} computed,"
        f" {tally.rows - tally.computed:,} reused, {len(skipped):,} skipped."
    )
    classes = [f"{name!r} ({count:,})" for name, count in sorted(tally.classes.items())]
    more = f", and {len(classes) - _CLASSES_SHOWN:,} more" if classes[_CLASSES_SHOWN:] else ""
    no_classes = None if columns.task == "number" else "none"
    print_facts(
        {
            "classes": ", ".join(classes[:_CLASSES_SHOWN]) + more or no_classes,
            "no label": (tally.labelled and tally.rows - tally.labelled) or None,
            "attributes": listed(attributes),
            "left out": listed(found.left_out),
        }
    )


def _warn_of_collisions(tally: Tally) -> None:
    for item, earlier in islice(tally.same_vector.items(), _COLLISIONS_SHOWN):
        say(f"Warning: {earlier} and {item} are different files with one vector.", err=True)
    if (more := len(tally.same_vector) - _COLLISIONS_SHOWN) > 0:
        say(f"Warning: so are {counted(more, 'other pair')}, which --json lists.", err=True)


def _encoder(source: Source, model: str, device: str, prompt: str | None) -> Encoder:
    prepare_torch(device)
    if source.kind == "image":
        from pickwise.embedding.images import ImageEncoder

        return ImageEncoder(model, device)
    from pickwise.embedding.texts import TextEncoder

    return TextEncoder(model, device, prompt)
