"""Images to vectors."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from PIL import Image

from pickwise.embedding.models import Model, loading
from pickwise.embedding.sources import UnreadableError
from pickwise_client.images import open_image

_MOST_ELONGATED = 200  # scaling up the short side of a thinner strip would fill the memory


class ImageEncoder(Model):
    def __init__(self, name: str, device: str = "cpu") -> None:
        with loading(name, "images"):
            self._processor = transformers.AutoImageProcessor.from_pretrained(
                name, trust_remote_code=False
            )
            super().__init__(name, device)
            self.encode([self._pixels(Image.new("RGB", (64, 64)))])

    def prepare(self, payload: str) -> Any:
        """One image at a time, so that a batch of large photos is never held at full size."""
        try:
            image, _ = open_image(payload)
        except ValueError as error:
            raise UnreadableError(str(error)) from error
        if max(image.size) > _MOST_ELONGATED * min(image.size):
            raise UnreadableError(f"it is over {_MOST_ELONGATED} times as long as it is wide")
        return self._pixels(image)

    def _pixels(self, image: Image.Image) -> Any:
        return self._processor(images=image, return_tensors="pt")["pixel_values"]

    @torch.inference_mode()
    def encode(self, prepared: Sequence[Any]) -> Any:
        if len({pixels.shape for pixels in prepared}) > 1:
            return torch.cat([self.encode([pixels]) for pixels in prepared])
        network = self.network
        run = getattr(network, "get_image_features", network)  # CLIP and its kin
        output = run(pixel_values=torch.cat(list(prepared)).to(self.device))
        if output.get("pooler_output") is not None and self.has_trained_pooler:
            return output.pooler_output.flatten(1)
        if output.last_hidden_state.ndim == 4:  # channels over a grid
            return output.last_hidden_state.mean((2, 3))
        return output.last_hidden_state[:, 0]  # the class token
