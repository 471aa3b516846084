"""Images to vectors."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from PIL import Image

from pickwise.embedding.models import LOADING, check_weights, loading, try_out, version_of
from pickwise.embedding.sources import UnreadableError
from pickwise.embedding.stated import lasting_name
from pickwise_client import EmbeddingModel
from pickwise_client.images import open_image

_MOST_ELONGATED = 200  # scaling up the short side of a thinner strip would fill the memory
_CLASS_TOKENS = ("cls_token", "class_token", "class_embedding")


class ImageEncoder:
    def __init__(self, name: str, device: str = "cpu") -> None:
        self._device = device
        with loading(name, "images"):
            network = transformers.AutoModel.from_pretrained(
                name, trust_remote_code=False, **LOADING
            )
            self._processor = transformers.AutoImageProcessor.from_pretrained(
                name, trust_remote_code=False
            )
            self._has_pooler = not any("pooler" in key for key in check_weights(name, network))
            weights = " ".join(network.state_dict())
            self._has_class_token = any(token in weights for token in _CLASS_TOKENS)
            if hasattr(network.config, "mask_ratio"):  # ViT-MAE hides patches at random
                network.config.mask_ratio = 0.0
            self._network = network.to(device).eval()
            self.version = version_of(name)
            images_only = not hasattr(network, "get_text_features")
            self.model = EmbeddingModel(
                name=lasting_name(name), images=True, images_only=images_only
            )
            try_out(name, lambda: self.encode([self._inputs(Image.new("RGB", (64, 64), "red"))]))

    def prepare(self, payload: str) -> Any:
        """One image at a time, so that a batch of large photos is never held at full size."""
        try:
            image, _ = open_image(payload)
        except ValueError as error:
            raise UnreadableError(str(error)) from error
        if max(image.size) > _MOST_ELONGATED * min(image.size):
            raise UnreadableError(f"it is over {_MOST_ELONGATED} times as long as it is wide")
        return self._inputs(image)

    def _inputs(self, image: Image.Image) -> Any:
        """The pixels, and for some models a mask and the patches' layout."""
        return self._processor(images=image, return_tensors="pt")

    @torch.inference_mode()
    def encode(self, prepared: Sequence[Any]) -> Any:
        if len({inputs["pixel_values"].shape for inputs in prepared}) > 1:
            return torch.cat([self.encode([inputs]) for inputs in prepared])
        batch = {
            name: torch.cat([inputs[name] for inputs in prepared]).to(self._device)
            for name in prepared[0]
        }
        run = getattr(self._network, "get_image_features", self._network)  # CLIP and its kin
        output = run(**batch)
        if output.get("pooler_output") is not None and self._has_pooler:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        if states.ndim == 4:  # channels over a grid
            return states.mean((2, 3))
        return states[:, 0] if self._has_class_token else states.mean(1)
