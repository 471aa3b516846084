"""Loads a model by name or folder. No code from the model runs, and nothing is unpickled."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import cached_file

from pickwise.errors import InvalidError, listed

_UNUSED_WEIGHTS = ("pooler", "mask_token")
_MODEL_FILES = (".json", ".safetensors", ".txt", ".model")


@contextmanager
def loading(name: str, purpose: str) -> Iterator[None]:
    """Transformers has no one type of error for a model that it cannot load."""
    if name.startswith((".", "/")) and not Path(name).is_dir():
        raise InvalidError(f"there is no model folder {name!r}")
    transformers.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    # Otherwise a model without safetensors gets a pull request opened on its repository.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    try:
        yield
    except InvalidError:
        raise
    except Exception as error:
        raise InvalidError(f"cannot load {name!r} as a model for {purpose}: {error}") from error


class Model:
    def __init__(self, name: str, device: str) -> None:
        self.name, self.device = name, device
        network, report = transformers.AutoModel.from_pretrained(
            name,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        missing = sorted(report["missing_keys"])
        if needed := [key for key in missing if not any(part in key for part in _UNUSED_WEIGHTS)]:
            raise InvalidError(f"model {name!r} lacks the weights {listed(needed, 3)}")
        self.has_trained_pooler = not any("pooler" in key for key in missing)
        self.network = network.to(device).eval()
        self.version = self._version()

    def file(self, name: str) -> Path | None:
        found = cached_file(self.name, name, _raise_exceptions_for_missing_entries=False)
        return Path(found) if found else None

    def settings(self, name: str) -> Any:
        """A JSON file of the model's, or None."""
        file = self.file(name)
        return file and json.loads(file.read_bytes())

    def _version(self) -> str:
        """Changes whenever the model does: a hub model's commit, or the state of a folder."""
        if not (folder := Path(self.name)).is_dir():
            return f"{self.name}@{Path(self.file('config.json') or '').parent.name}"
        files = sorted(path for path in folder.rglob("*") if path.suffix in _MODEL_FILES)
        return json.dumps(
            [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        )
