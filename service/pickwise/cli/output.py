"""Tables for people and JSON for scripts. Users' text is never markup or a terminal's escape."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import click
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

# Control characters, line separators, marks that reorder text, and bytes that were no text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SHOWN_LENGTH = 160
_NUMBER = re.compile(r"-?[\d,]+(\.\d+)?%?|")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


def visible(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def say(text: str, *, err: bool = False) -> None:
    click.echo(visible(text), err=err)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(value: str | float | None) -> str:
    """An attribute's value, for a cell of a table."""
    if not isinstance(value, str):
        return "" if value is None else f"{value:.15g}"
    return value if len(value) <= _SHOWN_LENGTH else value[: _SHOWN_LENGTH - 3] + "..."


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """No cell is cut or wrapped, since ids get copied from here. Numbers align right."""
    table = [[visible(str(cell)) for cell in row] for row in (headers, *rows)]
    columns = []
    for column in zip(*table, strict=True):
        width, right = max(map(cell_len, column)), all(map(_NUMBER.fullmatch, column[1:]))
        gaps = [" " * (width - cell_len(cell)) for cell in column]
        columns.append([g + c if right else c + g for c, g in zip(column, gaps, strict=True)])
    header, *lines = ("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))
    click.echo("\n".join([click.style(header, bold=True), *lines]))


def print_facts(facts: Mapping[str, object]) -> None:
    """Leaves out those that are None or empty."""
    known = {name: value for name, value in facts.items() if value not in (None, "")}
    width = max(map(len, known))
    for name, value in known.items():
        say(f"{name:{width}}  {value}")


@contextmanager
def progress() -> Iterator[Callable[[float, str], None]]:
    """Takes a share and a status, for a bar on a terminal, or a line at each tenth in a log."""
    console, tenths = Console(stderr=True), 0
    status_column = TextColumn("{task.description}", markup=False)
    columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), status_column)
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1)

        def report(share: float, status: str) -> None:
            nonlocal tenths
            bar.update(task, completed=share, description=status)
            if not console.is_terminal and tenths < int(10 * share) < 10:
                tenths = int(10 * share)
                say(f"{share:.0%} {status}", err=True)

        yield report
