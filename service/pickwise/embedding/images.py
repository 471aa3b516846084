"""Images to vectors."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image, ImageOps, UnidentifiedImageError

from pickwise.embedding.models import Model, loading
from pickwise.embedding.sources import UnreadableError

# Pillow knows more, but hands some of those to other programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "GIF", "BMP", "AVIF", "PPM", "JPEG2000")
_MOST_ELONGATED = 200  # scaling up the short side of a thinner strip would fill the memory


def open_image(path: str) -> Image.Image:
    """In RGB, as a person sees it: upright, and on white where it is transparent."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if max(image.size) > _MOST_ELONGATED * min(image.size):
                raise ValueError(f"it is over {_MOST_ELONGATED} times as long as it is wide")
            ImageOps.exif_transpose(image, in_place=True)
            return _rgb(image)
    except UnidentifiedImageError as error:
        raise UnreadableError(f"it is not an image of {', '.join(_FORMATS)}") from error
    except Exception as error:  # a damaged file can raise almost anything in a decoder
        raise UnreadableError(str(error)) from error


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":  # more than 8 bits, which a plain conversion would clip to white
        values = np.asarray(image, np.float32)
        known = values[np.isfinite(values)]
        stretched = np.nan_to_num((values - known.min()) / (np.ptp(known) or 1)).clip(0, 1)
        return Image.fromarray((255 * stretched).round().astype(np.uint8)).convert("RGB")
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    return image.convert("RGB")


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
        return self._pixels(open_image(payload))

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
