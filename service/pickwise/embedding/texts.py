"""Texts to vectors, through sentence-transformers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sentence_transformers import SentenceTransformer

from pickwise.embedding.models import LOADING, check_weights, loading, try_out, version_of
from pickwise.embedding.stated import lasting_name
from pickwise.errors import InvalidError
from pickwise_client import EmbeddingModel

_LONGEST = 512  # tokens, for a model that states no length of its own
_UNSTATED = 1e6  # a tokenizer that knows no length gives a huge one


class TextEncoder:
    def __init__(self, name: str, device: str = "cpu", prompt: str | None = None) -> None:
        """`prompt` goes before every text, in place of the model's default one."""
        self.name, self._options = name, dict[str, Any](prompt=prompt)
        with loading(name, "texts"):
            self._model = model = SentenceTransformer(
                name, device=device, trust_remote_code=False, model_kwargs=dict(LOADING)
            )
            if (network := model.transformers_model) is not None:
                check_weights(name, network)
                self._mend_tokenizer()
                if hasattr(network, "get_text_features"):  # SigLIP pools the padding's last token
                    self._options["processing_kwargs"] = {"text": {"padding": "max_length"}}
            self._texts_only = model.modalities == ["text"]
            full_name = model.model_card_data.base_model or name
            self.version = version_of(full_name, prompt)
            lasting = lasting_name(name if Path(name).is_dir() else full_name)
            self.model = EmbeddingModel(name=lasting, prompt=prompt)
            try_out(name, lambda: self.encode([self.prepare("a")]))

    def _mend_tokenizer(self) -> None:
        tokenizer = self._model.tokenizer
        if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
            # Transformers makes up an empty tokenizer, to which all texts are alike.
            raise InvalidError(f"model {self.name!r} lacks its tokenizer's files")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        if tokenizer.model_max_length > _UNSTATED:
            config = self._model.transformers_model.config.get_text_config()
            stated = getattr(config, "max_position_embeddings", 0)
            tokenizer.model_max_length = stated if stated > 0 else _LONGEST

    def prepare(self, payload: str) -> Any:
        """A model that also takes images would fetch a bare text that is an image's address."""
        return payload if self._texts_only else {"text": payload}

    def encode(self, prepared: Sequence[Any]) -> Any:
        return self._model.encode(
            list(prepared),
            batch_size=len(prepared),
            convert_to_tensor=True,
            show_progress_bar=False,
            **self._options,
        )
