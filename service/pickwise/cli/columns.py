"""The options that say how to read a user's table."""

import codecs
import functools
from collections.abc import Callable
from typing import Any

import click

from pickwise.cli.options import Command
from pickwise.cli.parameters import add_options
from pickwise.tables import Columns
from pickwise.tables.writing import LABEL_TYPES

type _Option = Callable[[str], Any]  # takes the name of its parameter
_PREFIX = "columns_"


def _encoding(ctx: click.Context, param: click.Parameter, name: str | None) -> str:
    try:
        "".encode(name or "utf-8")
        codec = codecs.lookup(name or "utf-8").name
    except LookupError as error:
        raise click.BadParameter(f"{name!r} is not a known text encoding") from error
    return Columns.encoding if codec == "utf-8" else codec


def _name(flag: str, help: str, **details: Any) -> _Option:
    return functools.partial(click.option, flag, help=help, metavar="NAME", **details)


def _switch(flag: str, help: str) -> _Option:
    return functools.partial(click.option, flag, help=help, is_flag=True)


# By the field of Columns that each one sets.
_OPTIONS: dict[str, _Option] = {
    "id": _name("--id-column", "The column of ids.  [default: id]"),
    "label": _name("--label-column", "The column of labels.  [default: label]"),
    "text": _name("--text-column", "The column of texts.  [default: text]"),
    "vector": _name(
        "--vector-column",
        "The column of vectors. For a column per number, repeat it or give a pattern such as 'e*'."
        "  [default: vector, or every column of numbers]",
        multiple=True,
    ),
    "attributes": _name(
        "--attribute", "A column to store as an attribute, not in the vector.", multiple=True
    ),
    "text_attributes": _name(
        "--text-attribute", "The same, as text even if it holds numbers.", multiple=True
    ),
    "ignored": _name("--ignore-column", "A column to leave out.", multiple=True),
    "encoding": _name("--encoding", "Of a text file.  [default: utf-8]", callback=_encoding),
    "sheet": _name("--sheet", "Of a workbook.  [default: the one that holds the table]"),
    "literal_quotes": _switch("--literal-quotes", "In CSV, double quotes are part of the text."),
    "real_quotes": _switch(
        "--real-quotes", "In CSV, a quoted text is one cell even if it looks like rows."
    ),
    "decimal_comma": _switch("--decimal-comma", "Numbers are written as 1,5."),
    "exact_labels": _switch(
        "--exact-labels", "Take labels as typed: Cat and cat, or 1 and 1.0, are two."
    ),
    "task": functools.partial(
        click.option,
        "--task",
        type=click.Choice(list(LABEL_TYPES)),
        default="class",
        show_default=True,
        help="What a label is: one class, a set of tags, a number, or counts of boxes, masks or"
        " spans by class.",
    ),
    "no_labels": _switch("--no-labels", "Take no labels, from subfolders or a column."),
}
FORMAT_FIELDS = ("encoding", "sheet", "literal_quotes", "real_quotes")
ITEM_FIELDS = tuple(f for f in _OPTIONS if f not in ("text", "exact_labels", "task", "no_labels"))


def options_for(*fields: str) -> Callable[[Command], Command]:
    """Adds the options for these fields, and passes the command `columns` in their place."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_columns(**arguments: Any) -> None:
            given = {field: arguments.pop(_PREFIX + field) for field in fields}
            command(columns=Columns(**given), **arguments)

        return add_options(with_columns, *(_OPTIONS[field](_PREFIX + field) for field in fields))

    return decorate


column_options = options_for(*ITEM_FIELDS, "exact_labels")
