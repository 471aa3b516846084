"""Strategies, written as text such as `auto+myterm@2:k=5` or given as objects."""

import os
import pkgutil
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import pickwise_client
from pickwise.errors import InvalidError, listed
from pickwise.evaluation.selectors import MakeSelector, check_maker
from pickwise.messages import set_fields
from pickwise.selection.strategy import Prior, Strategy, TermChoice, by_one_term
from pickwise.tasks.known import task_named
from pickwise.tasks.task import Task
from pickwise.terms.declarations import DIVERSITY
from pickwise.terms.registry import Registry
from pickwise_client.arguments import strategy_message

type Recipe = str | Strategy | pickwise_client.Strategy | MakeSelector
_ADDITION = re.compile(r"([\w.-]+)(?:@(\d+\.?\d*|\.\d+))?((?::\w+=[^:]*)*)")
_IMPORT_PATH = re.compile(r"([\w.]+):[\w.]+")


class PluginWarning(UserWarning):
    """A plugin failed or was not used, so the result is no test of it."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Points at the caller's line, however deep in Pickwise this is."""
    warnings.warn(message, category, skip_file_prefixes=(f"{Path(__file__).parents[1]}{os.sep}",))


def resolve(
    recipes: Recipe | Iterable[Recipe] | Mapping[str, Recipe],
    registry: Registry,
    task: str = "class",
) -> dict[str, Strategy | MakeSelector]:
    """Each strategy, checked, by the name that it has in the results. Warns of unused plugins."""
    rules = task_named(task)
    if isinstance(recipes, str):
        recipes = [name.strip() for name in recipes.split(",") if name.strip()]
    if not isinstance(recipes, Mapping):
        recipes = _by_name(recipes if isinstance(recipes, Iterable) else [recipes])
    if not recipes:
        raise InvalidError(f"name at least one strategy; known: {listed(rules.strategies)}")
    chosen = {name: _resolved(name, recipe, registry, rules) for name, recipe in recipes.items()}
    for part in _unused_plugins(chosen, registry):
        warn(f"no strategy uses {described(part)}; add auto+{part}", PluginWarning)
    return chosen


def added_parts(registry: Registry) -> list[str]:
    """What a recipe adds to use each of the caller's plugins."""
    return [name if kind == "term" else f"{kind}={name}" for kind, name in registry.added]


def usual_recipes(registry: Registry) -> list[str]:
    return ["auto", *(f"auto+{part}" for part in added_parts(registry)), "random"]


def _unused_plugins(chosen: Mapping[str, object], registry: Registry) -> list[str]:
    used = set()
    for strategy in chosen.values():
        if isinstance(strategy, Strategy):
            used |= {*strategy.priors, f"draw={strategy.draw}", f"policy={strategy.policy}"}
    return [part for part in added_parts(registry) if part not in used]


def described(part: str) -> str:
    """A part of a recipe, or a key of a display's `failed`, as in "draw 'top'"."""
    kind, name = ["term", *re.split("[=:]", part)][-2:]
    return f"{kind} {name!r}"


def _by_name(recipes: Iterable[Recipe]) -> dict[str, Recipe]:
    named: dict[str, Recipe] = {}
    for recipe in recipes:
        name = recipe if isinstance(recipe, str) else getattr(recipe, "__name__", None)
        if name is None or named.setdefault(name, recipe) != recipe:
            raise InvalidError(
                f"this {type(recipe).__name__} needs a name: give strategies as {{name: strategy}}"
            )
    return named


def _resolved(name: str, recipe: object, registry: Registry, task: Task) -> Strategy | MakeSelector:
    if isinstance(recipe, str):
        path = _IMPORT_PATH.fullmatch(recipe)
        is_path = path and path[1] not in registry.terms
        recipe = imported(recipe) if is_path else _from_text(recipe, registry, task)
    if isinstance(recipe, pickwise_client.Strategy):
        recipe = Strategy.from_dict(set_fields(strategy_message(recipe)))
    if not isinstance(recipe, Strategy):
        return check_maker(name, recipe)
    recipe.check(registry, task.name)
    return recipe


def _from_text(recipe: str, registry: Registry, task: Task) -> Strategy:
    base, *additions = (part.strip() for part in recipe.split("+"))
    if base in task.strategies:
        strategy = task.strategies[base]
    elif (term := re.split("[@:]", base)[0]) in registry.terms:
        strategy, additions = by_one_term(TermChoice(term)), [base, *additions]
    else:
        raise InvalidError(
            f"unknown strategy {base[:60]!r}; known: {listed(task.strategies)} (in the task"
            f" {task.name!r}); or a term on its own: {listed(sorted(registry.terms), 80)}"
        )
    methods = {}
    for addition in additions:
        kind, _, name = addition.partition("=")
        if kind in ("draw", "policy"):
            methods[kind] = name
        else:
            strategy = _with(strategy, addition)
    draw = registry.draws.named(methods.get("draw", strategy.draw))
    policy = strategy.policy
    if registry.policies.named(policy).needs_variance_removed and not draw.gives_variance_removed:
        policy = "frozen"  # the strategy's own could not learn from that draw
    return replace(strategy, draw=draw.name, policy=methods.get("policy", policy))


def _with(strategy: Strategy, addition: str) -> Strategy:
    """A term that the strategy already has keeps whatever `addition` leaves out."""
    match = _ADDITION.fullmatch(addition)
    if not match:
        raise InvalidError(
            "after a +, write a term as NAME[@WEIGHT][:PARAMETER=VALUE], or else draw=NAME or"
            f" policy=NAME, not {addition!r}"
        )
    name, weight, settings = match.groups()
    prior = Prior(float(weight)) if weight else strategy.priors.get(name, Prior())
    if name == DIVERSITY and not settings:
        return replace(strategy, diversity=prior)
    choices = {choice.name: choice for choice in strategy.terms}
    old = choices.get(name, TermChoice(name))
    parameters = dict(setting.split("=", 1) for setting in settings.split(":")[1:])
    choices[name] = replace(old, prior=prior, parameters={**old.parameters, **parameters})
    return replace(strategy, terms=tuple(choices.values()))


def imported(path: str) -> object:
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        raise InvalidError(f"cannot load {path}: {error}") from error
