"""Checks what a plugin's class says about itself. Each check raises a TypeError."""

import dataclasses
import functools
import re
from annotationlib import Format
from collections.abc import Collection
from typing import Any, get_type_hints

from pickwise import limits
from pickwise.terms.context import Need
from pickwise.terms.draw import Draw
from pickwise.terms.policy import Policy
from pickwise.terms.term import Family, Scale, Scope, Term

type Plugin = Term | Draw | Policy
DIVERSITY = "diversity"  # the name of the solver's own weight, which no term may take
PARAMETER_READERS: dict[type, Any] = {
    int: int,
    float: float,
    str: str,
    bool: lambda text: {"true": True, "false": False}[text.lower()],
}


@functools.lru_cache(256)
def _hints(term: Any) -> dict[str, Any]:
    return get_type_hints(term, format=Format.FORWARDREF)  # a ClassVar may name what is unknown


def parameter_types(term: type) -> dict[str, type]:
    hints = _hints(term)
    return {field.name: hints[field.name] for field in dataclasses.fields(term)}


def declared_term(loaded: object) -> type[Term]:
    term = _named(loaded, Term)
    for field, kind in (("family", Family), ("scope", Scope), ("scale", Scale)):
        if not isinstance(getattr(term, field, None), kind):
            raise TypeError(f"its `{field}` must be a {kind.__name__}")
    if not all(isinstance(need, Need) for need in term.needs):
        raise TypeError("its `needs` must be a collection of Need")
    _check_tasks(term.tasks)
    if not isinstance(term.version, str):
        raise TypeError("its `version` must be a string")
    if term.score is Term.score:
        raise TypeError("it has no `score` method")
    for parameter, declared in parameter_types(term).items():
        if declared not in PARAMETER_READERS:
            raise TypeError(f"parameter `{parameter}` must be an int, float, str or bool")
    return term


def declared_draw(loaded: object) -> Draw:
    draw = _named(loaded, Draw)()
    if type(draw).fill is Draw.fill:
        raise TypeError("it has no `fill` method")
    _check_tasks(draw.tasks)
    _check_number(draw, "shortlist", int, limits.DISPLAY_SIZE.most)
    _check_number(draw, "early_shortlist", int, limits.DISPLAY_SIZE.most)
    _check_number(draw, "extra_bytes", int, 2**40)
    _check_number(draw, "stream_exploration", float, 1)
    return draw


def declared_policy(loaded: object) -> Policy:
    policy = _named(loaded, Policy)()
    _check_number(policy, "holdout", float, 1)
    _check_number(policy, "jitter", float, 1)
    _check_number(policy, "rehearsals", int, 100)
    _check_number(policy, "most_terms", int, limits.TERMS.most)
    if type(policy).after_labels is not Policy.after_labels and not policy.jitter:
        raise TypeError("its `after_labels` would never be called, since its `jitter` is 0")
    return policy


def refuse_instance(loaded: object) -> None:
    if isinstance(loaded, Term | Draw | Policy):
        raise TypeError(f"pass the class {type(loaded).__name__}, and not an instance of it")


def _named[P: Plugin](loaded: object, base: type[P]) -> type[P]:
    refuse_instance(loaded)
    if not (isinstance(loaded, type) and issubclass(loaded, base)):
        raise TypeError(f"it is not a subclass of pickwise.terms.{base.__name__}")
    name = getattr(loaded, "name", None)
    if not isinstance(name, str) or not re.fullmatch(r"[\w.-]{1,64}", name) or name == DIVERSITY:
        raise TypeError(
            f"it needs a `name` of letters, digits, '-', '_' or '.', other than {DIVERSITY!r}"
        )
    return loaded


def _check_tasks(tasks: Collection[str]) -> None:
    if isinstance(tasks, str) or not all(isinstance(task, str) for task in tasks):
        raise TypeError('its `tasks` must be a collection of names, such as ("class",)')


def _check_number(plugin: Plugin, field: str, kind: type[float], most: float) -> None:
    value = getattr(plugin, field)
    if not (isinstance(value, (kind, int)) and 0 <= value <= most):
        number = "a whole number" if kind is int else "a number"
        raise TypeError(f"its `{field}` must be {number} from 0 to {most:g}")
