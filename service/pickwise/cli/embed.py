from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path

import click

from pickwise.cli.columns import options_for
from pickwise.cli.options import threads_option
from pickwise.cli.output import counted, json_option, print_json, progress, say
from pickwise.cli.parameters import out_option
from pickwise.embedding.job import Encoder, Job
from pickwise.embedding.sources import Source, image_source, text_source
from pickwise.tables import Columns

MODELS = {"image": "facebook/dinov2-small", "text": "sentence-transformers/all-MiniLM-L6-v2"}
BATCH_SIZE = 32


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@out_option([".parquet"], required=True, help="The Parquet file to write.")
@click.option(
    "--model",
    metavar="NAME",
    help=f"A Hugging Face model's name or folder.  [default: {' or '.join(MODELS.values())}]",
)
@options_for("text", "id", "label", "ignored", "encoding", "exact_labels")
@click.option("--no-labels", is_flag=True, help="Write no labels: the subfolders are not classes.")
@click.option("--batch-size", default=BATCH_SIZE, type=click.IntRange(1), show_default=True)
@click.option("--device", default="cpu", show_default=True, help="The torch device.")
@threads_option
@json_option
def embed(
    source: Path,
    out: Path,
    model: str | None,
    columns: Columns,
    no_labels: bool,
    batch_size: int,
    device: str,
    as_json: bool,
) -> None:
    """Turn SOURCE, a folder of images or a table of texts, into vectors.

    Class subfolders or a column of labels become labels. Run it again after an interruption, or
    after SOURCE has changed, and it computes only the vectors that it lacks.
    """
    if not (find_spec("transformers") and find_spec("PIL")):
        raise click.ClickException("this needs the extra `embed`: pip install '.[embed]'")
    if out.exists() and out.samefile(source):
        raise click.BadParameter("must not be SOURCE itself", param_hint="--out")
    skipped: dict[str, str] = {}

    def skip(what: str, reason: str) -> None:
        skipped[what] = reason
        say(f"Skipped {what}: {reason}", err=True)

    columns = replace(columns, exact_labels=columns.exact_labels or no_labels)
    found = image_source(source, skip) if source.is_dir() else text_source(source, columns, skip)
    found = replace(found, has_labels=found.has_labels and not no_labels)
    model = model or MODELS[found.kind]
    say(f"Embedding {counted(found.count, found.kind)} with {model}.", err=True)
    if found.other_files:
        say(f"Passing over {counted(found.other_files, 'other file')}.", err=True)
    encoder = _encoder(found, model, device)
    with progress() as report:

        def advance(done: int) -> None:
            report(done / found.count, counted(done, found.kind))

        tally = Job(found, encoder, batch_size, skip, advance).run(out)
    if as_json:
        print_json({"file": str(out), "model": model, **asdict(tally), "skipped": skipped})
        return
    say(
        f"Wrote {counted(tally.rows, 'vector')} of dimension {tally.dim}"
        f"{', with labels,' if found.has_labels else ''} to {out}: {tally.computed:,} computed,"
        f" {tally.rows - tally.computed:,} reused, {len(skipped):,} skipped."
    )


def _encoder(source: Source, model: str, device: str) -> Encoder:
    """These imports take seconds, so they wait until the source is known to be sound."""
    import torch

    from pickwise.cli.resources import use_device
    from pickwise.embedding.images import ImageEncoder
    from pickwise.embedding.texts import TextEncoder
    from pickwise.threads import cores

    torch.set_num_threads(min(torch.get_num_threads(), cores()))  # torch ignores CPU quotas
    use_device(device)
    return ImageEncoder(model, device) if source.kind == "image" else TextEncoder(model, device)
