"""`pickwise.pick`: one display, from arrays or data frames."""

from collections.abc import Iterable, Mapping, Sized
from numbers import Integral
from typing import Any

import numpy as np

import pickwise_client
from pickwise.api.handlers.handler import class_rows
from pickwise.arrays import Ints
from pickwise.campaign.class_vectors import stored
from pickwise.campaign.labelling import Answer, submit_labels
from pickwise.campaign.settings import Settings
from pickwise.displays.request import DisplayRequest
from pickwise.errors import InvalidError
from pickwise.evaluation.recipes import added_parts, described, resolve, warn
from pickwise.in_process import as_pickwise_error, open_engine, upload
from pickwise.libraries import single_threaded
from pickwise.selection.strategy import Strategy
from pickwise.selection.toolkit import Toolkit
from pickwise.store.events.campaign_pb2 import ClassVectorsStored
from pickwise.tables.frame_labels import TASK_OPTION, GivenLabels
from pickwise.tables.frames import read_vectors
from pickwise.tables.task_guess import guess_task
from pickwise.tasks.known import task_named
from pickwise.terms.declarations import Plugin
from pickwise.terms.registry import Registry
from pickwise_client.arguments import vectors_by_class

_NAME = "pick"


def pick(
    X: Any,
    y: Any = None,
    size: int = 20,
    *,
    task: str | None = None,
    strategy: str | pickwise_client.Strategy | None = None,
    seed: int = 0,
    geometry: str | None = None,
    class_vectors: Mapping[Any, Any] | None = None,
    plugins: Iterable[str | type[Plugin]] = (),
) -> Ints:
    """The positions of the `size` unlabelled rows of `X` to label next, or of all that are left.

    `y` has a label for each row, where None, NaN and pd.NA mean that there is none yet. The
    labels tell the `task` unless it is given: classes, lists of tags, numbers or dicts of counts.
    `strategy` is "auto" with the `plugins` added, unless it is given. `geometry` is "features" for
    measurements or "embedding" for a network's output. `class_vectors` has an example row like
    those of `X`, or several, for any of the classes. docs/notebooks.md has the details.
    """
    with as_pickwise_error():
        for name, number, least in (("size", size, 1), ("seed", seed, 0)):
            if not isinstance(number, Integral) or number < least:
                raise InvalidError(f"{name} must be a whole number from {least} up, not {number!r}")
        toolkit = Toolkit(Registry(plugins))
        vectors, geometry = read_vectors(X, geometry)
        count = vectors.shape[0]
        _check_order(X, y)
        task, labels = _labels(y, count, task)
        settings = Settings(_strategy(strategy, toolkit.registry, task), int(seed), task=task)
        examples = _class_vectors(class_vectors, vectors.shape[1])
        if len(labels) == count:
            warn("every row has a label. None is no label; -1 is a class, and [] is a label too")
            return np.empty(0, np.int64)
        request = DisplayRequest(min(int(size), count))
        with open_engine(toolkit) as engine, single_threaded():
            upload(engine, _NAME, vectors, geometry)
            campaign = engine.create_campaign(_NAME, _NAME, settings, vectors=examples)
            submit_labels(campaign, [Answer(str(row), label=labels[row]) for row in labels])
            display = engine.displays(_NAME).select(request)
        # A server would go on without the plugin, but here nothing else would tell of its failure.
        for plugin, reason in display.failed.items():
            raise InvalidError(f"{described(plugin)} failed: {reason}")
        return np.array([slot.row for slot in display.slots], np.int64)


def _labels(y: Any, count: int, task: str | None) -> tuple[str, dict[int, Any]]:
    """The task, and by row the labels that there are."""
    if isinstance(y, str | Mapping | set) or not isinstance(y, Sized | None):
        raise InvalidError(
            f"y must be a list with a label or None for each row, not {type(y).__name__}."
            " The number of rows to pick is `size`"
        )
    given = GivenLabels((count,), {}) if y is None else GivenLabels.of(y, task)
    if given.shape[0] != count:
        raise InvalidError(
            f"y must have one label or None for each of the {count} rows of X,"
            f" not the shape {given.shape}"
        )
    if task is None:
        guess = guess_task(given.cells.values(), count)
        task = guess.task
        if guess.doubt:  # an error would stop a loop over many classes in its second round
            warn(f"{guess.question(TASK_OPTION)}. This call took the first")
    return task_named(task).name, given.as_labels(task)


def _class_vectors(given: Any, dim: int) -> ClassVectorsStored | None:
    """The classes are named as in `y`, where 1, 1.0 and "1" are the same."""
    if isinstance(given, Mapping):
        names = GivenLabels((len(given),), dict(enumerate(given))).as_labels("class").values()
        given = dict(zip(names, given.values(), strict=True))
    try:
        return stored(class_rows(vectors_by_class(given), dim))
    except (TypeError, ValueError) as error:
        raise InvalidError(f"class_vectors must hold rows of numbers: {error}") from error


def _strategy(
    recipe: str | pickwise_client.Strategy | None, registry: Registry, task: str
) -> Strategy:
    if not isinstance(recipe, str | pickwise_client.Strategy | None):
        raise InvalidError(f"strategy must be a name, a recipe or a Strategy, not {recipe!r}")
    recipe = "+".join(["auto", *added_parts(registry)]) if recipe is None else recipe
    if not isinstance(strategy := resolve({_NAME: recipe}, registry, task)[_NAME], Strategy):
        raise InvalidError(f"{recipe} is a selector, which only `simulate` can run")
    return strategy


def _check_order(X: Any, y: Any) -> None:
    """pandas would line the two up by index, and `pick` goes by position."""
    indexed = hasattr(X, "iloc") and hasattr(y, "iloc")
    if indexed and not X.index.equals(y.index) and set(X.index) == set(y.index):
        raise InvalidError("y has the index of X in another order: pass y.loc[X.index]")
