"""Reads the tables that describe a folder's images, as Hugging Face's image folders have them."""

import posixpath
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pickwise.errors import InvalidError
from pickwise.tables import Columns
from pickwise.tables.attributes import Kind
from pickwise.tables.formats import EmptyError, read_table
from pickwise.tables.payloads import PayloadRow, PayloadTable
from pickwise.tables.targets import tidied

METADATA_FILES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
_FILE_NAMES = ("file_name", "filename", "image_file_name", "file", "path", "image_path", "image")
_CLASH = object()

Skip = Callable[[str, str], None]  # takes what was skipped, and why


@dataclass
class Metadata:
    rows: dict[str, PayloadRow] = field(default_factory=dict)  # by image
    attributes: dict[str, Kind] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)


def read_metadata(
    root: Path, files: Iterable[Path], images: Collection[str], columns: Columns, skip: Skip
) -> Metadata:
    """Each table names its images from its own folder.

    An image may have several rows, as with boxes. A column in which they differ is left out, but
    their tags or counts add up.
    """
    found, image_of = Metadata(), {_composed(name): name for name in images}
    left_out: set[str] = set()
    columns = replace(columns, text=_FILE_NAMES[0])  # by this, a header is told from a title
    for file in files:
        shown = file.relative_to(root)
        try:
            first = next(read_table(file, columns))
        except EmptyError:
            skip(str(shown), "it has no rows")
            continue
        if (names := first.find(None, _FILE_NAMES)) is None:
            skip(str(shown), f"it has no column {_FILE_NAMES[0]!r}")
            continue
        # The path is the id, so a column of ids is one more attribute.
        own = replace(columns, id=names, text=names)
        if "y" in first.cells:  # of an image, it is a coordinate
            own = replace(own, attributes=("y",))
        table = PayloadTable(file, own)
        for name, kind in table.attributes.items():
            found.attributes[name] = str if found.attributes.get(name) is str else kind
        left_out.update(table.left_out)
        for row in table:
            path = posixpath.join(file.parent.as_posix(), row.payload.replace("\\", "/"))
            image = image_of.get(_composed(posixpath.relpath(path, root.as_posix())))
            if image is None:
                skip(f"{shown}, {row.place}", f"there is no image {row.payload!r}")
                continue
            if (earlier := found.rows.get(image)) is None:
                found.rows[image] = row
                continue
            if (label := _together(earlier.label, row.label)) is _CLASH:
                raise InvalidError(
                    f"{file}, {row.place}: {row.payload!r} has another label in {earlier.place} of"
                    " this or another table. Keep one"
                )
            attributes = earlier.attributes | row.attributes
            left_out.update(n for n, value in earlier.attributes.items() if attributes[n] != value)
            kept = row if earlier.label is None else earlier
            found.rows[image] = kept._replace(label=label, attributes=attributes)
    found.left_out = sorted(left_out)
    found.attributes = {n: kind for n, kind in found.attributes.items() if n not in left_out}
    # Two tables may spell a class differently.
    labels = tidied(
        [row.label for row in found.rows.values()], columns.task or "class", root, columns
    )
    pairs = zip(found.rows.items(), labels, strict=True)
    found.rows = {image: row._replace(label=label) for (image, row), label in pairs}
    return found


def _together(first: Any, second: Any) -> Any:
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, list):
        return first + second
    if isinstance(first, dict):
        return dict(Counter(first) + Counter(second))
    return first if first == second else _CLASH


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)
