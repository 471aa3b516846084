"""What the user says about a file, and the column names that need no saying."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache

INDEX = ""  # the unnamed first column that pandas and R write
ID_NAMES = ("pickwise_id", "id", "ids", "item_id", "item id")
VECTOR_NAMES = ("vector", "vectors", "embedding", "embeddings", "features")
LABEL_NAMES = ("label", "labels", "class", "target")
TEXT_NAMES = ("text", "sentence")
NUMBER_ATTRIBUTES = ("x", "y", "cost")
TEXT_ATTRIBUTES = ("group", "image", "text")
CONTENTS = ("text", "image", "path", "url")  # the attributes that show what an item is


@lru_cache(1 << 15)  # JSON repeats its keys in every row
def column_name(typed: str) -> str:
    return unicodedata.normalize("NFC", typed).strip().lower()


@dataclass(frozen=True)
class Columns:
    """A column that is not named here is found by its usual names, in any letter case."""

    id: str | None = None
    label: str | None = None
    text: str | None = None
    vector: tuple[str, ...] = ()  # one column of lists, or names and patterns of number columns
    attributes: tuple[str, ...] = ()  # number columns that are no part of the vector
    text_attributes: tuple[str, ...] = ()  # the same, kept as typed
    ignored: tuple[str, ...] = ()
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    decimal_comma: bool = False
    literal_quotes: bool = False  # a double quote is part of the text, and encloses nothing
    real_quotes: bool = False  # quotes enclose one text, even if its lines look like rows
    exact_labels: bool = False  # 'Cat' and 'cat' are two classes, not a slip
    no_labels: bool = False  # the column of labels is not read
    task: str | None = "class"  # what kind the labels are; None if that is not known yet
    by_answer: bool = False  # where a format nests answers in items, each answer is a row

    @property
    def expected(self) -> set[str]:
        """Names by which a header can be told from a title."""
        given = filter(None, (self.id, self.label, self.text, *self.vector))
        return {*ID_NAMES, *VECTOR_NAMES, *LABEL_NAMES, *TEXT_NAMES, *map(column_name, given)}

    @property
    def claimed(self) -> set[str]:
        """Names that have lost their usual meaning, since the user gave them another."""
        given = (*self.vector, *self.attributes, *self.text_attributes, *self.ignored)
        return set(map(column_name, given))
