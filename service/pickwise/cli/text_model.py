"""Embeds texts into a pool's space. The model runs here, never on the server."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import batched
from pathlib import Path

import click
import numpy as np

from pickwise.arrays import Floats
from pickwise.embedding.stated import lasting_name
from pickwise.errors import InvalidError
from pickwise_client import Client, EmbeddingModel
from pickwise_client.v1.pools_pb2 import Pool

BATCH_SIZE = 32
NEEDS_EXTRA = "needs the extra `embed`: pip install '.[embed]'"

model_option = click.option(
    "--model",
    metavar="NAME",
    help="The model that embedded the pool, by its name or folder.  [default: the pool's record]",
)


def has_extra() -> bool:
    return bool(find_spec("transformers") and find_spec("sentence_transformers"))


def prepare_torch(device: str) -> None:
    """These imports take seconds, so they wait until the command is known to be sound."""
    import torch

    from pickwise.cli.resources import use_device
    from pickwise.threads import cores

    torch.set_num_threads(min(torch.get_num_threads(), cores()))  # torch ignores CPU quotas
    use_device(device)


def shows_images(attributes: Sequence[str]) -> bool:
    return "image" in attributes and "text" not in attributes


@dataclass(frozen=True)
class TextModel:
    """Whatever keeps it from embedding is an InvalidError."""

    pool: Pool
    model: EmbeddingModel

    @classmethod
    def of(cls, client: Client, pool: Pool, name: str | None) -> TextModel:
        """A `name` takes the place of the pool's own, whose prompt still holds."""
        model = EmbeddingModel()
        model.CopyFrom(pool.model)
        if name:
            model.name, model.images_only = lasting_name(name), False
            if not pool.HasField("model"):
                model.images = shows_images(list(client.get_items(pool.name, []).attributes))
        elif not pool.HasField("model"):
            raise InvalidError(
                f"pool {pool.name!r} has no record of the model that embedded it; --model names one"
            )
        elif model.images_only:
            raise InvalidError(
                f"the pool's model {model.name} embeds only images, unlike CLIP or SigLIP"
            )
        elif Path(model.name).is_absolute() and not Path(model.name).is_dir():
            raise InvalidError(
                f"this machine lacks the pool's model folder {model.name}; --model names a copy"
            )
        if not has_extra():
            raise InvalidError(f"embedding a text {NEEDS_EXTRA}")
        return cls(pool, model)

    def embed(self, texts: Sequence[str]) -> Floats:
        prepare_torch("cpu")
        from pickwise.embedding.texts import TextEncoder

        model, pool = self.model, self.pool
        encoder = TextEncoder(model.name, prompt=model.prompt if model.HasField("prompt") else None)
        parts = []
        for part in batched(texts, BATCH_SIZE):
            parts.append(encoder.encode(list(map(encoder.prepare, part))).numpy())
            if (dim := parts[-1].shape[1]) != pool.dim:
                raise InvalidError(
                    f"model {model.name} gives vectors of dimension {dim}, but pool {pool.name!r}"
                    f" has {pool.dim}"
                )
        return np.concatenate(parts)
