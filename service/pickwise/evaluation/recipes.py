"""Strategies and judges, written as text such as `auto+myterm@2:k=5` or given as objects."""

import pkgutil
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pickwise_client
from pickwise.campaign.settings import Settings
from pickwise.errors import InvalidError, listed
from pickwise.evaluation.classifiers import CLASSIFIERS, Estimator
from pickwise.evaluation.selectors import MakeSelector, check_maker
from pickwise.messages import set_fields
from pickwise.selection.strategy import Prior, Strategy, TermChoice, by_one_term
from pickwise.terms.declarations import DIVERSITY
from pickwise.terms.registry import Registry
from pickwise_client.arguments import strategy_message

type Recipe = str | Strategy | pickwise_client.Strategy | MakeSelector
_NAMED = Settings().rules.strategies
_ADDITION = re.compile(r"([\w.-]+)(?:@(\d+\.?\d*|\.\d+))?((?::\w+=[^:]*)*)")
_IMPORT_PATH = re.compile(r"([\w.]+):[\w.]+")


def resolve(
    recipes: Recipe | Iterable[Recipe] | Mapping[str, Recipe], registry: Registry
) -> dict[str, Strategy | MakeSelector]:
    """Each strategy, checked, by the name that it has in the results."""
    if isinstance(recipes, str):
        recipes = [name.strip() for name in recipes.split(",") if name.strip()]
    if not isinstance(recipes, Mapping):
        recipes = _by_name(recipes if isinstance(recipes, Iterable) else [recipes])
    if not recipes:
        raise InvalidError(f"name at least one strategy; known: {listed(_NAMED)}")
    return {name: _resolved(name, recipe, registry) for name, recipe in recipes.items()}


def added_parts(registry: Registry) -> list[str]:
    """What a recipe adds to use each of the caller's plugins."""
    return [name if kind == "term" else f"{kind}={name}" for kind, name in registry.added]


def usual_recipes(registry: Registry) -> list[str]:
    return ["auto", *(f"auto+{part}" for part in added_parts(registry)), "random"]


def unused_plugins(chosen: Mapping[str, object], registry: Registry) -> list[str]:
    """A warning for each of the caller's plugins that none of the strategies has."""
    used = set()
    for strategy in chosen.values():
        if isinstance(strategy, Strategy):
            used |= {*strategy.priors, f"draw={strategy.draw}", f"policy={strategy.policy}"}
    unused = [part for part in added_parts(registry) if part not in used]
    return [f"no strategy uses {described(part)}; add auto+{part}" for part in unused]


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


def _resolved(name: str, recipe: object, registry: Registry) -> Strategy | MakeSelector:
    if isinstance(recipe, str):
        path = _IMPORT_PATH.fullmatch(recipe)
        is_path = path and path[1] not in registry.terms
        recipe = _imported(recipe) if is_path else _from_text(recipe, registry)
    if isinstance(recipe, pickwise_client.Strategy):
        recipe = Strategy.from_dict(set_fields(strategy_message(recipe)))
    if not isinstance(recipe, Strategy):
        return check_maker(name, recipe)
    recipe.check(registry)
    return recipe


def _from_text(recipe: str, registry: Registry) -> Strategy:
    base, *additions = (part.strip() for part in recipe.split("+"))
    if base in _NAMED:
        strategy = _NAMED[base]
    elif (term := re.split("[@:]", base)[0]) in registry.terms:
        strategy, additions = by_one_term(TermChoice(term)), [base, *additions]
    else:
        raise InvalidError(
            f"unknown strategy {base[:60]!r}; known: {listed(_NAMED)};"
            f" or a term on its own: {listed(sorted(registry.terms), 80)}"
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


def own_estimator(classifier: str | Estimator) -> Estimator | None:
    """The caller's estimator, given as itself or as `module:name`. None for one of CLASSIFIERS."""
    found: Any = classifier
    if isinstance(classifier, str):
        if classifier in CLASSIFIERS:
            return None
        if ":" not in classifier:
            raise InvalidError(
                f"unknown classifier {classifier!r}; known: {listed(CLASSIFIERS)};"
                " or a scikit-learn classifier, such as sklearn.svm:SVC"
            )
        found = _imported(classifier)
    try:
        estimator: Estimator = found() if isinstance(found, type) else found
    except TypeError as error:
        raise InvalidError(f"cannot make the classifier {classifier}: {error}") from error
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InvalidError(f"a classifier needs `fit` and `predict`, and {estimator!r} lacks them")
    return estimator


def _imported(path: str) -> object:
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        raise InvalidError(f"cannot load {path}: {error}") from error
