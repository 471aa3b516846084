"""What there is to embed: the images below a folder, or the texts of a table."""

import hashlib
import os
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pickwise import limits
from pickwise.errors import InvalidError
from pickwise.tables import Columns
from pickwise.tables.items import check_distinct
from pickwise.tables.spellings import unified
from pickwise.tables.texts import read_texts

# HEIC cannot be read, but is listed so that each such photo is named.
IMAGE_EXTENSIONS = frozenset(
    ".avif .bmp .gif .heic .jfif .jp2 .jpeg .jpg .pgm .png .ppm .tif .tiff .webp".split()  # noqa: SIM905
)
_SPLITS = ("train", "training", "val", "valid", "validation", "test", "testing")


class Entry(NamedTuple):
    id: str
    payload: str  # an image's absolute path, or a text
    label: str  # "" for none


class UnreadableError(Exception):
    """One entry cannot be embedded. The others still are."""


Skip = Callable[[str, str], None]  # takes what was skipped, and why


@dataclass(frozen=True)
class Source:
    kind: str  # "image" or "text", which also names the payload's column
    count: int
    has_labels: bool
    entries: Callable[[], Iterator[Entry]]
    other_files: int = 0

    def digest(self, entry: Entry) -> bytes:
        """Of the content alone, so that a vector is reused exactly when it still holds."""
        if self.kind == "text":
            return hashlib.sha256(entry.payload.encode()).digest()
        try:
            with Path(entry.payload).open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
        except OSError as error:
            raise UnreadableError(error.strerror) from error


def text_source(path: Path, columns: Columns, skip: Skip) -> Source:
    """Reads the table through once, so that a fault in it shows before any model loads."""
    ids, labels = [], set()
    for text in read_texts(path, columns):
        if not text.text.strip():
            skip(text.place, "the text is empty")
            continue
        limits.TEXT_LENGTH.check(f"{path}, {text.place}: the text's length", len(text.text))
        ids.append(text.id)
        labels.add(text.label)
    if not ids:
        raise InvalidError(f"every text in {path} is empty")
    check_distinct(path, ids)
    typed = sorted(labels)
    spelling = dict(zip(typed, unified(typed, path, columns), strict=True))

    def entries() -> Iterator[Entry]:
        for text in read_texts(path, columns):
            if text.text.strip():
                yield Entry(text.id, text.text, spelling.get(text.label, text.label))

    return Source("text", len(ids), any(labels), entries)


def image_source(folder: Path, skip: Skip) -> Source:
    root, ids, others = folder.resolve(), [], 0
    for path in _files(root, skip):
        name = path.relative_to(root).as_posix()
        if path.suffix.lower() not in IMAGE_EXTENSIONS:
            others += 1
        elif not path.is_file():
            skip(name, "it is a broken link, or no ordinary file")
        elif str(path).encode(errors="ignore").decode() != str(path):
            skip(name, "its path is not valid UTF-8")
        else:
            ids.append(name)
    if not ids:
        raise InvalidError(f"{folder} has no images ({', '.join(sorted(IMAGE_EXTENSIONS))})")
    ids.sort()
    labels = _class_folders(ids)

    def entries() -> Iterator[Entry]:
        return map(Entry, ids, (str(root / name) for name in ids), labels)

    return Source("image", len(ids), any(labels), entries, others)


def _files(root: Path, skip: Skip) -> Iterator[Path]:
    """Follows links, but enters no folder twice. Leaves out what a file manager hides."""

    def refused(error: OSError) -> None:
        skip(os.path.relpath(error.filename, root), error.strerror or "")

    entered = set()
    for parent, folders, files in os.walk(root, onerror=refused, followlinks=True):
        if (real := Path(parent).resolve()) in entered:
            folders.clear()
            continue
        entered.add(real)
        shown = (name for name in folders if not name.startswith(".") and name != "__MACOSX")
        folders[:] = sorted(shown, key=lambda name: (Path(parent, name).is_symlink(), name))
        yield from (Path(parent, name) for name in files if not name.startswith("."))


def _class_folders(ids: list[str]) -> list[str]:
    """Each image's first folder, not counting `train` and its like, or one that wraps them all."""
    paths = [unicodedata.normalize("NFC", name).split("/")[:-1] for name in ids]
    while len({tuple(path[:1]) for path in paths}) == 1 and any(path[1:] for path in paths):
        paths = [path[1:] for path in paths]
    if all(path[0].lower() in _SPLITS for path in paths if path):  # beside `bus`, it is a class
        paths = [path[1:] for path in paths]
    return [path[0] if path else "" for path in paths]
