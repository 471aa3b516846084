"""For commands that take ids as arguments, or from a file."""

from pathlib import Path

import click

from pickwise.cli.options import FILE
from pickwise.tables import Columns
from pickwise.tables.formats import read_table
from pickwise.tables.formulas import unguarded

file_option = click.option("--file", type=FILE, help="A table with a column of ids.")


def named_ids(ids: tuple[str, ...], file: Path | None, columns: Columns) -> list[str]:
    found = list(ids)
    for rows in read_table(file, columns) if file else ():
        if (column := rows.id_column()) is None:
            raise rows.lacks("column of ids", ". Name it with --id-column")
        found += map(unguarded, rows.ids(column)) if rows.untyped else rows.ids(column)
    return found
