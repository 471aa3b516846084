"""`pickwise embed` against a plain loop that calls the same model in batches of the same size.

Both run in this process, after the imports, and both load the model. Run as
`python -m benchmarks.embedding SOURCE...`, each a folder of images or a CSV with a column `text`.
"""

import csv
import statistics
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import sentence_transformers  # noqa: F401 (the command imports it only when it runs)
import torch
from click.testing import CliRunner
from PIL import Image
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

from pickwise.cli.embed import MODELS, embed
from pickwise.cli.text_model import BATCH_SIZE
from pickwise.embedding.sources import IMAGE_EXTENSIONS
from pickwise.tables import read_items


def batches(values):
    return (values[start : start + BATCH_SIZE] for start in range(0, len(values), BATCH_SIZE))


def direct_images(folder):
    files = sorted(str(p) for p in folder.rglob("*") if p.suffix.lower() in IMAGE_EXTENSIONS)
    processor = AutoImageProcessor.from_pretrained(MODELS["image"])
    model = AutoModel.from_pretrained(MODELS["image"])
    for batch in batches(files):
        images = [Image.open(file).convert("RGB") for file in batch]
        yield model(**processor(images=images, return_tensors="pt")).pooler_output


def direct_texts(table):
    with table.open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    tokenizer = AutoTokenizer.from_pretrained(MODELS["text"])
    model = AutoModel.from_pretrained(MODELS["text"])
    for batch in batches(texts):
        inputs = tokenizer(
            batch, padding=True, truncation=True, max_length=256, return_tensors="pt"
        )
        tokens = model(**inputs).last_hidden_state * inputs["attention_mask"][:, :, None]
        yield torch.nn.functional.normalize(tokens.sum(1))


@torch.inference_mode()
def direct(source):
    return torch.cat([*(direct_images if source.is_dir() else direct_texts)(source)]).numpy()


def command(source):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "vectors.parquet")
        result = CliRunner().invoke(embed, [str(source), "--out", str(out)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return read_items(out).vectors


@click.command()
@click.argument("sources", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--repeats", default=3, show_default=True)
def main(sources, repeats):
    print(f"{'':24} {'rows':>6} {'direct s':>9} {'embed s':>8} {'ratio':>6} {'in CPU time':>12}")
    for source in sources:
        AutoModel.from_pretrained(MODELS["image" if source.is_dir() else "text"])  # downloads it
        times, vectors = {direct: [], command: []}, {}
        for _ in range(repeats):
            for way, taken in times.items():
                began, cpu = time.perf_counter(), time.process_time()
                vectors[way] = way(source)
                taken.append((time.perf_counter() - began, time.process_time() - cpu))
        np.testing.assert_allclose(vectors[command], vectors[direct], atol=1e-3)
        (plain, plain_cpu), (ours, our_cpu) = (
            map(statistics.median, zip(*taken, strict=True)) for taken in times.values()
        )
        print(
            f"{source.name:24} {len(vectors[direct]):6} {plain:9.1f} {ours:8.1f}"
            f" {ours / plain:6.2f} {our_cpu / plain_cpu:12.2f}"
        )


if __name__ == "__main__":
    main()
