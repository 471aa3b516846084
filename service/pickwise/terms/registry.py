"""Finds terms, built-in or not, through the entry-point group `pickwise.terms`."""

import dataclasses
import functools
import math
import re
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple, get_type_hints

from pickwise.errors import InvalidError, listed
from pickwise.terms.term import Family, Need, Scale, Scope, Term

GROUP = "pickwise.terms"
_hints: Callable[[Any], dict[str, Any]] = functools.cache(get_type_hints)
DIVERSITY = "diversity"  # the name of the solver's own weight, which no term may take
_READERS: dict[type, Any] = {
    int: int,
    float: float,
    str: str,
    bool: lambda text: {"true": True, "false": False}[text.lower()],
}


class Installed(NamedTuple):
    term: type[Term]
    origin: str


def parameter_types(term: type[Term]) -> dict[str, type]:
    hints = _hints(term)
    return {field.name: hints[field.name] for field in dataclasses.fields(term)}  # type: ignore[arg-type]


def check_declaration(term: object) -> type[Term]:
    if not (isinstance(term, type) and issubclass(term, Term)):
        raise TypeError("it is not a subclass of pickwise.terms.Term")
    name = getattr(term, "name", None)
    if not isinstance(name, str) or not re.fullmatch(r"[\w.-]{1,64}", name) or name == DIVERSITY:
        raise TypeError(
            f"it needs a `name` of letters, digits, '-', '_' or '.', other than {DIVERSITY!r}"
        )
    for field, kind in (("family", Family), ("scope", Scope), ("scale", Scale)):
        if not isinstance(getattr(term, field, None), kind):
            raise TypeError(f"its `{field}` must be a {kind.__name__}")
    if not all(isinstance(need, Need) for need in term.needs):
        raise TypeError("its `needs` must be a collection of Need")
    if not isinstance(term.version, str):
        raise TypeError("its `version` must be a string")
    if term.score is Term.score:
        raise TypeError("it has no `score` method")
    for parameter, declared in parameter_types(term).items():
        if declared not in _READERS:
            raise TypeError(f"parameter `{parameter}` must be an int, float, str or bool")
    return term


class Registry:
    """`plugins` are further terms: classes, or paths of the form `module:Class`."""

    def __init__(self, plugins: Iterable[str | type[Term]] = ()) -> None:
        self.installed: dict[str, Installed] = {}
        self.broken: dict[str, str] = {}  # the reason, by entry point and distribution
        # The built-in terms come first, so that no plugin can take one of their names.
        found = [
            (point, point.dist.name if point.dist else "") for point in entry_points(group=GROUP)
        ]
        for point, origin in sorted(found, key=lambda p: (p[1] != "pickwise", p[1], p[0].name)):
            try:
                self._add(point.load(), origin)
            except (Exception, SystemExit) as error:
                self.broken[f"{point.name} ({origin})"] = f"{type(error).__name__}: {error}"
        for plugin in plugins:
            try:
                if isinstance(plugin, str):
                    self._add(EntryPoint("", plugin, GROUP).load(), plugin)
                else:
                    self._add(plugin, plugin.__module__)
            except Exception as error:
                raise InvalidError(f"cannot load plugin {plugin}: {error}") from error

    def _add(self, loaded: object, origin: str) -> None:
        term = check_declaration(loaded)
        taken = self.installed.setdefault(term.name, Installed(term, origin))
        if taken.term is not term:
            raise TypeError(f"{taken.origin} already has a term named {term.name!r}")

    def make(self, name: str, parameters: Mapping[str, str]) -> Term:
        if name not in self.installed:
            raise InvalidError(
                f"unknown term {name[:60]!r}; known: {listed(sorted(self.installed), 80)}"
            )
        term = self.installed[name].term
        types, values = parameter_types(term), {}
        for key, text in parameters.items():
            if key not in types:
                raise InvalidError(
                    f"term {name!r} has no parameter {key[:60]!r};"
                    f" it has: {listed(types) or 'none'}"
                )
            try:
                values[key] = _READERS[types[key]](text)
                if types[key] is float and not math.isfinite(values[key]):
                    raise ValueError(text)
            except (ValueError, KeyError):
                raise InvalidError(
                    f"parameter {key!r} of term {name!r} must be of type {types[key].__name__},"
                    f" not {text[:60]!r}"
                ) from None
        try:
            return term(**values)
        except Exception as error:
            raise InvalidError(f"term {name!r} refuses its parameters: {error}") from error
