"""Finds terms, draws and policies, built-in or not, through their entry points."""

import math
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import NamedTuple

from pickwise.errors import InvalidError, listed
from pickwise.terms import Draw, Policy, Term
from pickwise.terms.declarations import (
    PARAMETER_READERS,
    Plugin,
    declared_draw,
    declared_policy,
    declared_term,
    parameter_types,
    refuse_instance,
)

GROUPS = ("pickwise.terms", "pickwise.draws", "pickwise.policies")
_BUILT_IN = "pickwise"


class Installed[T: (type[Term], Draw, Policy)](NamedTuple):
    plugin: T
    origin: str

    @property
    def is_built_in(self) -> bool:
        return self.origin == _BUILT_IN


class ByName[T: (type[Term], Draw, Policy)](dict[str, Installed[T]]):
    """The installed plugins of one kind, by name."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def add(self, plugin: T, origin: str) -> tuple[str, str]:
        """Returns the plugin's kind and name."""
        taken = self.setdefault(plugin.name, Installed(plugin, origin))
        if taken.plugin is not plugin and (
            isinstance(plugin, type) or type(taken.plugin) is not type(plugin)
        ):
            raise TypeError(f"{taken.origin} already has a {self.kind} named {plugin.name!r}")
        return self.kind, plugin.name

    def named(self, name: str) -> T:
        if name not in self:
            raise InvalidError(
                f"unknown {self.kind} {name[:60]!r}; known: {listed(sorted(self), 80)}"
            )
        return self[name].plugin


class Registry:
    """`plugins` are further ones: classes, or paths of the form `module:Class`."""

    def __init__(self, plugins: Iterable[str | type[Plugin]] = ()) -> None:
        if isinstance(plugins, str | type):
            raise InvalidError(f"plugins must be a list, such as [{plugins!r}]")
        self.terms: ByName[type[Term]] = ByName("term")
        self.draws: ByName[Draw] = ByName("draw")
        self.policies: ByName[Policy] = ByName("policy")
        self.broken: dict[str, str] = {}  # the reason, by entry point and distribution
        points = entry_points()
        name_of = cache(lambda dist: dist.name if dist else "")  # which parses its metadata
        found = [(p, name_of(p.dist)) for g in GROUPS for p in points.select(group=g)]
        # The built-in ones come first, so that no plugin can take one of their names.
        for point, origin in sorted(found, key=lambda p: (p[1] != _BUILT_IN, p[1], p[0].name)):
            try:
                self._add(point.load(), origin)
            except (Exception, SystemExit) as error:
                self.broken[f"{point.name} ({origin})"] = f"{type(error).__name__}: {error}"
        self.added: list[tuple[str, str]] = []  # the kind and the name of each of `plugins`
        for plugin in plugins:
            try:
                if isinstance(plugin, str):
                    self.added.append(self._add(EntryPoint("", plugin, "").load(), plugin))
                else:
                    self.added.append(self._add(plugin, plugin.__module__))
            except Exception as error:
                raise InvalidError(f"cannot load plugin {plugin}: {error}") from error

    def _add(self, loaded: object, origin: str) -> tuple[str, str]:
        bases = loaded.__mro__ if isinstance(loaded, type) else ()
        if Term in bases:
            return self.terms.add(declared_term(loaded), origin)
        if Draw in bases:
            return self.draws.add(declared_draw(loaded), origin)
        if Policy in bases:
            return self.policies.add(declared_policy(loaded), origin)
        refuse_instance(loaded)
        raise TypeError("it is not a subclass of pickwise.terms.Term, Draw or Policy")

    def make(self, name: str, parameters: Mapping[str, str]) -> Term:
        term = self.terms.named(name)
        types, values = parameter_types(term), {}
        for key, text in parameters.items():
            if key not in types:
                raise InvalidError(
                    f"term {name!r} has no parameter {key[:60]!r};"
                    f" it has: {listed(types) or 'none'}"
                )
            try:
                values[key] = PARAMETER_READERS[types[key]](text)
                if types[key] is float and not math.isfinite(values[key]):
                    raise ValueError(text)
            except ValueError, KeyError:
                raise InvalidError(
                    f"parameter {key!r} of term {name!r} must be of type {types[key].__name__},"
                    f" not {text[:60]!r}"
                ) from None
        try:
            return term(**values)
        except Exception as error:
            raise InvalidError(f"term {name!r} refuses its parameters: {error}") from error
