"""Reads an image file in one way for the model that embeds it and the person who labels it."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

# Pillow knows more, but hands some of those to other programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "GIF", "BMP", "AVIF", "PPM", "JPEG2000")
_BROWSERS_SHOW = {"JPEG": "jpg", "MPO": "jpg", "PNG": "png", "GIF": "gif", "WEBP": "webp"}


def open_image(path: str | Path) -> tuple[Image.Image, str | None]:
    """The image in RGB, upright, and on white where it is transparent; and the file's suffix, if
    browsers show the file as it is. Raises ValueError for a file that cannot be read."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode[0] in "IF":
                return _stretched(image), None
            return _on_white(image), _BROWSERS_SHOW.get(image.format or "")
    except UnidentifiedImageError as error:
        raise ValueError(f"it is not an image of {', '.join(_FORMATS)}") from error
    except Exception as error:  # a damaged file can raise almost anything in a decoder
        raise ValueError(str(error)) from error


def _stretched(image: Image.Image) -> Image.Image:
    """For more than 8 bits, which a plain conversion would clip to white."""
    values = np.asarray(image, np.float32)
    known = values[np.isfinite(values)]
    stretched = np.nan_to_num((values - known.min()) / (np.ptp(known) or 1)).clip(0, 1)
    return Image.fromarray((255 * stretched).round().astype(np.uint8)).convert("RGB")


def _on_white(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    return image.convert("RGB")
