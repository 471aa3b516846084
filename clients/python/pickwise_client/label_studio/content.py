"""What a task shows for an item. A local image is uploaded, so Label Studio needs no settings."""

import io
from pathlib import Path

from pickwise_client.images import open_image
from pickwise_client.label_studio.api import Studio, StudioError
from pickwise_client.label_studio.project import Project

_URLS = ("http://", "https://", "s3://", "gs://", "azure-blob://")
_MOST_BYTES = 200 << 20  # Label Studio takes 250 MiB in a request


class UnshowableError(Exception):
    """One item's trouble, which does not stop the others."""


def content_of(studio: Studio, project: Project, source: str) -> str:
    if not source.strip():
        raise UnshowableError(f"it has no {project.form.kind}")
    if project.form.kind == "text":
        return source.replace("\0", "\ufffd")  # PostgreSQL refuses it
    if source.lower().startswith(_URLS):
        return source
    try:
        suffix, content = _for_browsers(Path(source))
    except (OSError, ValueError) as error:
        raise UnshowableError(str(error)) from None
    try:
        return studio.upload(project.id, f"image.{suffix}", content)
    except StudioError as error:
        if error.code != "INVALID_ARGUMENT":
            raise
        raise UnshowableError(str(error)) from None


def _for_browsers(path: Path) -> tuple[str, bytes]:
    """Only what decodes as an image leaves this machine, whatever path an item names."""
    if not path.is_file():
        raise UnshowableError(f"this machine has no file {str(path)!r}")
    if path.stat().st_size > _MOST_BYTES:
        raise UnshowableError(f"{str(path)!r} is over the limit of {_MOST_BYTES >> 20} MiB")
    image, suffix = open_image(path)
    if suffix:
        return suffix, path.read_bytes()
    converted = io.BytesIO()
    image.save(converted, "PNG")
    return "png", converted.getvalue()
