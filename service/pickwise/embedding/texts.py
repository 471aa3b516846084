"""Texts to vectors, pooled as the model was trained to be."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
import transformers
from safetensors.torch import load_file
from torch import Tensor

from pickwise.embedding.models import Model, loading
from pickwise.errors import InvalidError

_LONGEST = 512  # tokens, for a model that states no length of its own


def _weighted(tokens: Tensor, weights: Tensor) -> Tensor:
    return (tokens * weights).sum(1) / weights.sum(1).clamp(min=1)


# Each takes the tokens' states, and a mask that is 0 for the padding on their right.
_POOLINGS: Mapping[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cls": lambda tokens, mask: tokens[:, 0],
    "max": lambda tokens, mask: tokens.masked_fill(mask == 0, -torch.inf).amax(1),
    "mean": _weighted,
    "mean_sqrt_len": lambda tokens, mask: _weighted(tokens, mask) * mask.sum(1).sqrt(),
    "weightedmean": lambda tokens, mask: _weighted(tokens, mask * mask.cumsum(1)),
    "lasttoken": lambda tokens, mask: _weighted(
        tokens, mask * (mask.flip(1).cumsum(1) == 1).flip(1)
    ),
}


def _pooling_modes(settings: Mapping[str, Any]) -> list[str]:
    """The file says either `"pooling_mode": "cls"` or `"pooling_mode_cls_token": true`."""
    named = settings.get("pooling_mode") or [
        key.removeprefix("pooling_mode_") for key, on in settings.items() if on is True
    ]
    modes = {mode.partition("_token")[0] for mode in ([named] if isinstance(named, str) else named)}
    return [mode for mode in _POOLINGS if mode in modes]


def _dense(model: Model, folder: str) -> torch.nn.Module:
    settings = model.settings(f"{folder}/config.json")
    if (file := model.file(f"{folder}/model.safetensors")) is None:
        raise InvalidError(f"model {model.name!r} has no safetensors weights for {folder}")
    linear = torch.nn.Linear(settings["in_features"], settings["out_features"], settings["bias"])
    linear.load_state_dict({k.removeprefix("linear."): v for k, v in load_file(file).items()})
    activation = getattr(torch.nn, settings["activation_function"].rpartition(".")[2])
    return torch.nn.Sequential(linear, activation()).to(model.device)


class TextEncoder(Model):
    """Follows the `modules.json` of a sentence-transformers model. Any other is mean-pooled."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        with loading(name, "texts"):
            super().__init__(name, device)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, trust_remote_code=False, padding_side="right"
            )
            if len(self._tokenizer) <= len(self._tokenizer.all_special_tokens) + 1:
                # Transformers makes up an empty tokenizer, to which all texts are alike.
                raise InvalidError(f"model {name!r} lacks its tokenizer's files")
            self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
            settings = self.settings("sentence_bert_config.json") or {}
            self._lower_case = settings.get("do_lower_case", False)
            self._length = settings.get("max_seq_length") or self._own_length()
            self._modes = ["mean"]
            self._steps: list[Callable[[Tensor], Tensor]] = []
            for module in self.settings("modules.json") or ():
                self._add(module["type"].rpartition(".")[2], module["path"])
            self.encode(["a"])

    def _own_length(self) -> int:
        stated = self._tokenizer.model_max_length  # huge if the tokenizer does not know
        config = self.network.config.get_text_config()
        positions = getattr(config, "max_position_embeddings", None) or stated
        return int(min(stated if stated < 1e6 else _LONGEST, positions))

    def _add(self, kind: str, folder: str) -> None:
        if kind == "Pooling":
            self._modes = _pooling_modes(self.settings(f"{folder}/config.json"))
        elif kind == "Dense":
            self._steps.append(_dense(self, folder))
        elif kind == "Normalize":
            self._steps.append(partial(torch.nn.functional.normalize, dim=1))
        elif kind != "Transformer":
            raise InvalidError(f"model {self.name!r} has a {kind} step, which is not known")

    def prepare(self, payload: str) -> Any:
        return payload.lower() if self._lower_case else payload

    @torch.inference_mode()
    def encode(self, prepared: Sequence[Any]) -> Tensor:
        network = self.network
        paired = hasattr(network, "get_text_features")  # CLIP and its kin pool for themselves
        inputs = self._tokenizer(
            list(prepared),
            padding="max_length" if paired else True,
            truncation=True,
            max_length=self._length,
            return_tensors="pt",
        ).to(self.device)
        if paired:
            features: Tensor = network.get_text_features(**inputs).pooler_output
            return features
        encoder = network.get_encoder() if network.config.is_encoder_decoder else network
        tokens = encoder(**inputs).last_hidden_state
        mask = inputs["attention_mask"][:, :, None].to(tokens.dtype)
        vectors = torch.cat([_POOLINGS[mode](tokens, mask) for mode in self._modes], 1)
        for step in self._steps:
            vectors = step(vectors)
        return vectors
