"""The base class of every term."""

import math
import pkgutil
from annotationlib import Format, get_annotations
from collections.abc import Collection
from dataclasses import Field, asdict, dataclass, fields, is_dataclass
from enum import StrEnum
from typing import Any, ClassVar, dataclass_transform

from pickwise.arrays import Floats
from pickwise.terms.context import Context, Need
from pickwise.terms.items import Items

EVERY_TASK = ("class", "tags", "number", "regions")


class Family(StrEnum):
    STRUCTURAL = "structural"
    ORACLE = "oracle"
    PREDICTION = "prediction"
    SPATIAL = "spatial"


class Scope(StrEnum):
    """Which items a term is asked about."""

    POOL = "pool"  # every item, a block at a time: for cheap terms
    CELL = "cell"  # one item for each cell, whose other items share its score
    SHORTLIST = "shortlist"  # only the thousand or so that the other terms favour


class Scale(StrEnum):
    QUANTILE = "quantile"  # only the order of the scores matters
    USABILITY = "usability"  # the scores are usabilities: not negative, and about 1 at most
    LOG = "log"  # the scores are logs of usabilities


class PluginError(Exception):
    """Its arguments are the plugin's name, as `failed` has it, and what went wrong."""


def _rebuild(name: str, path: str, version: str, parameters: dict[str, Any]) -> Term:
    try:
        term: Term = pkgutil.resolve_name(path)(**parameters)
    except Exception as error:
        raise PluginError(name, f"cannot be loaded ({error})") from error
    if term.version != version:
        raise PluginError(name, f"has version {term.version} in place of {version}")
    return term


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Term:
    """Scores items, higher meaning more useful. Annotated attributes are its parameters."""

    name: ClassVar[str]
    family: ClassVar[Family]
    version: ClassVar[str] = "1"
    needs: ClassVar[Collection[Need]] = ()
    tasks: ClassVar[Collection[str]] = ("class",)  # it abstains in a campaign of any other
    scope: ClassVar[Scope] = Scope.POOL
    scale: ClassVar[Scale] = Scale.QUANTILE
    static: ClassVar[bool] = False  # depends on the vectors alone, so its scores are cached
    attracts: ClassVar[bool] = False  # see `beside`
    class_parameters: ClassVar[Collection[str]] = ()  # each names a class, and follows its renaming

    def __init_subclass__(cls) -> None:
        # A dataclass would ignore a parameter's new default unless it is annotated again.
        inherited: Collection[Field[Any]] = fields(cls) if is_dataclass(cls) else ()
        if changed := {field.name: field.type for field in inherited if field.name in vars(cls)}:
            cls.__annotations__ = changed | get_annotations(cls, format=Format.FORWARDREF)
        dataclass(frozen=True, kw_only=True)(cls)

    def __reduce__(self) -> tuple[Any, ...]:
        """By name, so that a Dask worker that lacks the term can say so."""
        path = f"{type(self).__module__}:{type(self).__qualname__}"
        parameters = asdict(self)  # type: ignore[call-overload]
        return _rebuild, (self.name, path, self.version, parameters)

    def attributes(self) -> Collection[str]:
        """The attributes that the term reads. It abstains if the pool lacks one."""
        return ()

    def score(self, items: Items, context: Context) -> Floats:
        """One number for each item. An item's score must not depend on the others in `items`."""
        raise NotImplementedError

    def score_ceiling(self, context: Context) -> float:
        """A number that no score is above. With one, most of a large pool need not be scored."""
        return math.inf

    def beside(self, items: Items, pick: int) -> Floats | None:
        """Each item's usability, from 0 to 1, in a display that already holds `items[pick]`.

        Of an item's usabilities beside several picks the lowest counts, or the highest if the term
        `attracts`.
        """
        return None


def why_abstain(term: Term, context: Context) -> str | None:
    """None if the term can score in this campaign."""
    if context.task not in term.tasks:
        return f"does not support the task {context.task!r}"
    missing = context.missing(term.needs, term.attributes())
    return f"needs {' and '.join(missing)}" if missing else None
