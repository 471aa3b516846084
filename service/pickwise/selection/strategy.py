"""A strategy is data: terms with their prior weights, a policy and a draw."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pickwise import limits
from pickwise.errors import InvalidError, listed
from pickwise.terms.declarations import DIVERSITY
from pickwise.terms.registry import Registry


@dataclass(frozen=True)
class Prior:
    """A weight that goes from `start` to `end` over the first `over` labels per class."""

    start: float = 1.0
    end: float | None = None
    over: float = 0.0
    one_class: float | None = None  # in place of that, while every label is of one class

    def at(self, labels: int, classes: int) -> float:
        if classes == 1 and self.one_class is not None:
            return self.one_class
        if self.end is None or not classes:
            return self.start
        return self.start + (self.end - self.start) * min(1, labels / classes / self.over)

    def check(self, name: str) -> None:
        for weight in (self.start, self.end, self.one_class):
            limits.WEIGHT.check(f"the weight of {name!r}", weight or 0)
        if self.end is not None and not 0 < self.over < float("inf"):
            raise InvalidError(f"the prior of {name!r} has an end, so `over` must be above 0")


@dataclass(frozen=True)
class TermChoice:
    name: str
    prior: Prior = Prior()
    parameters: Mapping[str, str] = field(default_factory=dict)
    ranked: bool = False  # use quantiles even if the term has its own scale


@dataclass(frozen=True)
class Strategy:
    terms: tuple[TermChoice, ...] = ()
    policy: str = "gradient"
    draw: str = "coverage"
    diversity: Prior = Prior(0.1)
    paper_rules: bool = False

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Strategy:
        """From the fields of the API's message, or of a stored strategy. Any may be left out."""
        choices = (_with_prior(term, "prior") for term in data.get("terms", ()))
        terms = tuple(TermChoice(choice.pop("name", ""), **choice) for choice in choices)
        return cls(**_with_prior({**data, "terms": terms}, "diversity"))

    # `paper_rules` is the published switch for these four, which the display paper has together.

    @property
    def starts_at_random(self) -> bool:
        return self.paper_rules

    @property
    def clusters_by_first_display(self) -> bool:
        """Whether there are as many clusters as the first display had items."""
        return self.paper_rules

    @property
    def checks_clusters(self) -> bool:
        """Whether the structural terms lose weight where the labels contradict the clusters."""
        return not self.paper_rules

    @property
    def gamma(self) -> float | None:
        """The solver's temperature. With None it is the norm of the cost."""
        return None if self.paper_rules else 1.0

    @property
    def priors(self) -> dict[str, Prior]:
        return {choice.name: choice.prior for choice in self.terms} | {DIVERSITY: self.diversity}

    def check(self, registry: Registry, task: str = "class") -> None:
        limits.TERMS.check("terms", len(self.terms))
        for choice in self.terms:
            registry.make(choice.name, choice.parameters)
            if sum(other.name == choice.name for other in self.terms) > 1:
                raise InvalidError(f"term {choice.name!r} comes twice")
        for name, prior in self.priors.items():
            prior.check(name)
        policy, draw = registry.policies.named(self.policy), registry.draws.named(self.draw)
        if task not in draw.tasks:
            suited = [name for name, found in registry.draws.items() if task in found.plugin.tasks]
            raise InvalidError(
                f"draw {self.draw!r} does not support the task {task!r}; these do: {listed(suited)}"
            )
        if policy.needs_variance_removed and not draw.gives_variance_removed:
            giving = [
                n for n, found in registry.draws.items() if found.plugin.gives_variance_removed
            ]
            raise InvalidError(
                f"policy {self.policy!r} learns from draw {listed(giving)};"
                " with another draw, use 'frozen'"
            )
        if len(self.terms) > policy.most_terms:
            raise InvalidError(f"policy {self.policy!r} takes at most {policy.most_terms} terms")


def by_one_term(term: TermChoice, draw: str = "top") -> Strategy:
    return Strategy((term,), policy="frozen", draw=draw, diversity=Prior(0))


def by_draw(draw: str) -> Strategy:
    """With no term, every item is as likely to be shortlisted as any other."""
    return Strategy(policy="frozen", draw=draw, diversity=Prior(0))


def _with_prior(fields: Mapping[str, Any], key: str) -> dict[str, Any]:
    """A message leaves out a start of 0."""
    return {k: Prior(**{"start": 0.0} | v) if k == key else v for k, v in fields.items()}
