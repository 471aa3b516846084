"""Reads a table of texts that are to be embedded."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pickwise.tables.columns import TEXT_NAMES, Columns
from pickwise.tables.formats import read_table


@dataclass(frozen=True)
class Text:
    id: str
    text: str
    label: str  # "" for none
    place: str  # in the file, for messages


def read_texts(path: Path, columns: Columns) -> Iterator[Text]:
    id_column = None
    for rows in read_table(path, columns):
        if (text_column := rows.find(columns.text, TEXT_NAMES)) is None:
            raise rows.lacks("column 'text'", ". Name the column of texts with --text-column")
        id_column = id_column if rows.first else rows.id_column()
        label_column = rows.label_column()
        labels = [""] * len(rows) if label_column is None else rows.texts(label_column)
        places = map(rows.place, range(len(rows)))
        yield from map(Text, rows.ids(id_column), rows.texts(text_column), labels, places)
