import os
import sys
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from google.protobuf import json_format

from pickwise import evaluation
from pickwise.cli.columns import column_options
from pickwise.cli.options import plugin_option, threads_option
from pickwise.cli.output import say
from pickwise.cli.terms import load_registry
from pickwise.errors import InvalidError, listed
from pickwise.evaluation.recipes import PluginWarning, Recipe
from pickwise.evaluation.simulation import DISPLAYS, HOLDOUT, LEAST_SIZE, SEEDS, PluginFailure
from pickwise.messages import set_fields
from pickwise.pool.geometry import EMBEDDING, FEATURES
from pickwise.selection.strategy import Strategy
from pickwise.tables import Columns, ItemReader, Items, read_items, read_test_items
from pickwise.tables.missing import missing_note
from pickwise.tables.task_guess import guess_file_task
from pickwise.tasks.known import TASKS
from pickwise.terms.scoring import TERM_SECONDS
from pickwise_client.v1 import campaigns_pb2

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.argument("file", type=_INPUT)
@click.option(
    "--task", type=click.Choice(TASKS), help="The kind of label.  [default: told from the labels]"
)
@click.option(
    "--strategies",
    metavar="A,B,...",
    help="Names, recipes such as auto+entropy@2, .json files, or selectors as MODULE:NAME."
    "  [default: auto, auto with each --plugin, random]",
)
@plugin_option
@click.option("--report", type=_OUTPUT, help="Write an HTML report.")
@click.option("--json", "json_file", type=_OUTPUT, help="Write every curve, pick and weight.")
@click.option("--seeds", default=SEEDS, help="Runs of each strategy.")
@click.option("--displays", default=DISPLAYS, help="Displays in each run.")
@click.option(
    "--size", type=int, help=f"Items in a display.  [default: {LEAST_SIZE}, or one for each class]"
)
@click.option("--start", default=0, help="Start each run with this many labels, drawn at random.")
@click.option("--start-per-class", default=0, help="Start with this many labels of each class.")
@click.option("--start-ids", type=_INPUT, help="Start with the items in this file, one id a line.")
@click.option("--test", "test_file", type=_INPUT, help="Score on this file.")
@click.option(
    "--holdout",
    type=float,
    help=f"Score on this share of FILE.  [default: an .npz's X_test, or else {HOLDOUT}]",
)
@click.option("--folds", type=int, help="Cross-validate.")
@click.option("--pool-share", default=1.0, help="Give each seed a random share of the pool.")
@click.option("--wrong-labels", default=0.0, help="The share that the oracle gets wrong.")
@click.option("--one-at-a-time", is_flag=True, help="Submit each label in a call of its own.")
@click.option(
    "--classifier",
    metavar="service|logistic|ridge|MODULE:NAME",
    default="service",
    help="The judge: the service's own head, a fixed model (ridge for numbers, or else logistic),"
    " or a scikit-learn estimator such as sklearn.svm:SVC.",
)
@click.option("--score-every", default=1, help="Displays between points of a curve.")
@click.option("--full-supervision", is_flag=True, help="Also score with the whole pool labelled.")
@click.option(
    "--geometry",
    type=click.Choice([EMBEDDING, FEATURES]),
    help=f"[default: what FILE says, or else {EMBEDDING}]",
)
@click.option(
    "--term-timeout",
    "term_seconds",
    default=TERM_SECONDS,
    help="Seconds that one call to a term may take.",
)
@threads_option
@column_options
def simulate(
    file: Path,
    task: str | None,
    strategies: str | None,
    plugins: tuple[str, ...],
    report: Path | None,
    json_file: Path | None,
    test_file: Path | None,
    start_ids: Path | None,
    geometry: str | None,
    columns: Columns,
    **options: Any,
) -> None:
    """Compare strategies on a labelled FILE, whose labels stand in for the annotator."""
    _check_outputs([report, json_file], [file, test_file, start_ids])
    sys.path.append(str(Path.cwd()))  # for a selector or a classifier, as for a plugin
    load_registry(plugins)  # which tells of broken ones
    recipes = None if strategies is None else _recipes(strategies)
    columns = replace(columns, task=task)
    items = read_items(file, columns, geometry)
    test = None
    if test_file:
        test = read_items(test_file, _same_vector(file, columns, geometry), items.geometry, items)
    elif options["holdout"] is options["folds"] is None:
        test = read_test_items(file, columns, items.geometry, items)
    task = task or _task_of(file, [items, test], columns)
    items, labels = _labelled(file, items, task)
    if test:
        test, test_labels = _labelled(test_file or file, test, task, _classes(labels, task))
    with _printing_warnings() as failures:
        comparison = evaluation.simulate(
            items.vectors,
            labels,
            recipes,
            task=task,
            geometry=items.geometry or EMBEDDING,
            attributes=items.attributes,
            test=(test.vectors, test_labels) if test else None,
            start_rows=_rows_of(start_ids, items.ids) if start_ids else (),
            plugins=plugins,
            progress=True,
            **options,
        )
    for line in evaluation.as_text(comparison).split("\n"):
        say(line)
    if json_file:
        _write(json_file, evaluation.as_json(comparison, items.ids))
    if report:
        _write(report, evaluation.as_html(comparison, file.name))
    if failures:
        say("Error: a plugin failed, so these results are not a test of it", err=True)
        sys.exit(1)


def _check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Before the runs, which may take long."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise InvalidError(f"cannot write {path}: {path.parent} is not a writable folder")
        if path.resolve() in taken:
            raise InvalidError(f"{path} is named twice, and would be overwritten")
        taken.add(path.resolve())


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, "utf-8", "replace")
    except OSError as error:
        raise click.ClickException(f"cannot write {path}: {error.strerror}") from error
    say(f"Wrote {path}", err=True)


@contextmanager
def _printing_warnings() -> Iterator[list[str]]:
    """Those about plugins are printed at once, but failures are kept, since the table has them."""
    failures: list[str] = []
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, PluginFailure):
            failures.append(str(message))
        elif issubclass(category, PluginWarning):
            say(f"Warning: {message}", err=True)
        else:
            usual(message, category, *place, **more)

    with warnings.catch_warnings(action="always", category=PluginWarning):
        warnings.showwarning = show
        yield failures


def _recipes(text: str) -> dict[str, Recipe]:
    names = [name.strip() for name in text.split(",") if name.strip()]
    return {
        name: _read_strategy(Path(name)) if name.lower().endswith(".json") else name
        for name in names
    }


def _read_strategy(path: Path) -> Strategy:
    try:
        message = json_format.Parse(path.read_text("utf-8-sig"), campaigns_pb2.Strategy())
    except (OSError, UnicodeError, json_format.ParseError) as error:
        raise InvalidError(f"cannot read a strategy from {path}: {error}") from error
    return Strategy.from_dict(set_fields(message))


def _rows_of(path: Path, ids: Sequence[str]) -> list[int]:
    row_of = {item: row for row, item in enumerate(ids)}
    wanted = [line for line in path.read_text("utf-8-sig", "replace").splitlines() if line]
    if not wanted:
        raise InvalidError(f"{path} holds no ids")
    if unknown := [item for item in wanted if item not in row_of]:
        raise InvalidError(f"{path} names ids that no labelled item has: {listed(unknown, 5)}")
    return [row_of[item] for item in wanted]


def _same_vector(path: Path, columns: Columns, geometry: str | None) -> Columns:
    """For a test file, whose columns may stand in another order than those at `path`."""
    reader = ItemReader(path, columns, geometry)
    next(iter(reader))
    return replace(columns, vector=tuple(reader.vector.names)) if reader.vector.spread else columns


def _task_of(path: Path, files: Sequence[Items | None], columns: Columns) -> str:
    labelled = [items.label_cells for items in files if items and items.label_cells]
    cells = [cell for column in labelled for cell in column.cells() if cell is not None]
    return guess_file_task(cells, path, columns).certain("--task {}")


def _classes(labels: Sequence[Any], task: str) -> list[str]:
    rules = TASKS[task]
    return rules.classes_among({rules.encode(label, "") for label in labels})


def _labelled(
    path: Path, items: Items, task: str, known: Collection[str] = ()
) -> tuple[Items, list[Any]]:
    """The items that have a label, and their labels. The `known` classes keep their spelling."""
    labels = items.label_cells.labels(task, known) if items.label_cells else []
    rows = np.flatnonzero([label is not None for label in labels])
    if not len(rows):
        raise InvalidError(f"{path} has no labels; in a table, name them with --label-column")
    if items.missing:
        say(f"{path}: {missing_note(items.missing)}", err=True)
    if len(rows) == len(items.ids):
        return items, labels
    say(f"{path}: left out {len(items.ids) - len(rows):,} rows with no label", err=True)
    kept = Items(
        [items.ids[row] for row in rows],
        items.vectors[rows],
        attributes={name: values[rows] for name, values in items.attributes.items()},
        geometry=items.geometry,
    )
    return kept, [labels[row] for row in rows]
