"""What there is to embed: the images below a folder, or the texts of a table."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pickwise import limits
from pickwise.embedding.folders import folder_classes
from pickwise.embedding.metadata import METADATA_FILES, Skip, read_metadata
from pickwise.errors import InvalidError
from pickwise.tables import Columns
from pickwise.tables.attributes import Kind
from pickwise.tables.columns import NUMBER_ATTRIBUTES, TEXT_ATTRIBUTES
from pickwise.tables.items import check_distinct
from pickwise.tables.payloads import PayloadRow, PayloadTable
from pickwise.tables.writing import LABEL_TYPES
from pickwise_client.values import Label

# HEIC cannot be read, but is listed so that each such photo is named.
IMAGE_EXTENSIONS = frozenset(
    ".avif .bmp .gif .heic .jfif .jp2 .jpeg .jpg .pgm .png .ppm .tif .tiff .webp".split()  # noqa: SIM905
)


class UnreadableError(Exception):
    """One entry cannot be embedded. The others still are."""


@dataclass(frozen=True)
class Source:
    kind: str  # "image" or "text", which also names the payload's column
    count: int
    entries: Iterator[PayloadRow]
    label_type: type | None  # None if no entry has a label
    attributes: Mapping[str, Kind]
    left_out: Sequence[str]  # columns that cannot be attributes
    other_files: int = 0

    def digest(self, entry: PayloadRow) -> bytes:
        """Of the content alone, so that a vector is reused exactly when it still holds."""
        if self.kind == "text":
            return hashlib.sha256(entry.payload.encode()).digest()
        try:
            with Path(entry.payload).open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
        except OSError as error:
            raise UnreadableError(error.strerror) from error


def text_source(path: Path, columns: Columns, skip: Skip) -> Source:
    """Reads the table through, so that a fault in it shows before any model loads."""
    table, ids, has_labels = PayloadTable(path, columns), [], False
    for row in table:
        if not row.payload.strip():
            skip(row.place, "the text is empty")
            continue
        limits.TEXT_LENGTH.check(f"{path}, {row.place}: the text's length", len(row.payload))
        ids.append(row.id)
        has_labels |= row.label is not None
    if not ids:
        raise InvalidError(f"every text in {path} is empty")
    check_distinct(path, ids)
    entries = (row for row in table if row.payload.strip())
    label_type = _label_type(columns) if has_labels else None
    return Source("text", len(ids), entries, label_type, *_capped(table.attributes, table.left_out))


def _label_type(columns: Columns) -> type:
    return LABEL_TYPES[columns.task or "class"]


def _capped(kinds: Mapping[str, Kind], left_out: list[str]) -> tuple[dict[str, Kind], list[str]]:
    """As many attributes as a pool takes beside the payload, and the columns that are left out."""
    usual = (*NUMBER_ATTRIBUTES, *TEXT_ATTRIBUTES)
    extra = sorted(kinds, key=lambda name: name not in usual)[limits.ATTRIBUTES.most - 1 :]
    return {name: kind for name, kind in kinds.items() if name not in extra}, left_out + extra


def image_source(folder: Path, columns: Columns, skip: Skip, with_metadata: bool) -> Source:
    """Where metadata gives any labels, the folders give none."""
    root, ids, tables, others = folder.resolve(), [], [], 0
    for path in _files(root, skip):
        name = path.relative_to(root).as_posix()
        if with_metadata and path.name.lower() in METADATA_FILES and path.is_file():
            tables.append(path)
        elif path.suffix.lower() not in IMAGE_EXTENSIONS:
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
    try:
        about = read_metadata(root, sorted(tables), ids, columns, skip)
    except InvalidError as error:
        raise InvalidError(f"{error}. --no-metadata embeds the images without it") from error
    rows = [about.rows.get(name) for name in ids]
    labels = [row.label if row else None for row in rows]
    if not columns.no_labels and all(label is None for label in labels):
        labels = _folder_labels(ids, columns)
    label_type = None if all(label is None for label in labels) else _label_type(columns)
    attributes = (row.attributes if row else {} for row in rows)
    entries = map(
        PayloadRow, ids, (str(root / name) for name in ids), labels, attributes, strict=True
    )
    kept, left_out = _capped(about.attributes, about.left_out)
    return Source("image", len(ids), entries, label_type, kept, left_out, others)


def _folder_labels(ids: list[str], columns: Columns) -> list[Label | None]:
    """A folder's name is a class or a tag, but it is no number and counts no regions."""
    if columns.task in ("number", "regions"):
        return [None] * len(ids)
    names = folder_classes(ids)
    return [([name] if columns.task == "tags" else name) if name else None for name in names]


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
