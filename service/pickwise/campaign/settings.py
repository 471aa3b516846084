"""How a campaign runs."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

from pickwise import limits
from pickwise.errors import InvalidError, NewerError, listed
from pickwise.selection.strategy import Strategy
from pickwise.tasks.known import task_named
from pickwise.tasks.task import Task
from pickwise.terms.registry import Registry


@dataclass(frozen=True)
class Settings:
    strategy: str | Strategy = "auto"
    seed: int = 0
    classes: tuple[str, ...] = ()
    labels_per_item: int = 1
    budget: int = 0
    cost_budget: float = 0.0
    display_cost: float = 0.0
    item_cost: float = 1.0
    audit_share: float = 0.0
    pinned_weights: Mapping[str, float] = field(default_factory=dict)
    task: str = "class"

    @property
    def rules(self) -> Task:
        """Those of its task."""
        return task_named(self.task)

    @cached_property
    def definition(self) -> Strategy:
        if not isinstance(self.strategy, str):
            return self.strategy
        if self.strategy not in (known := self.rules.strategies):
            raise InvalidError(
                f"unknown strategy {self.strategy[:60]!r}; known: {listed(known)}"
                f" (in a {self.task} campaign)"
            )
        return known[self.strategy]

    def to_json(self) -> str:
        """The usual task is left out, so that a replica that knows no other can read the rest."""
        fields = asdict(self).items()
        return json.dumps({k: v for k, v in fields if (k, v) != ("task", Settings.task)})

    @classmethod
    def from_json(cls, text: str) -> Settings:
        data = json.loads(text)
        try:
            if not isinstance(data["strategy"], str):
                data["strategy"] = Strategy.from_dict(data["strategy"])
            settings = cls(**data | {"classes": tuple(data["classes"])})
            _ = settings.rules, settings.definition
        except (TypeError, InvalidError) as error:  # either names what is not known
            raise NewerError(f"the campaign has a setting that is not known ({error})") from error
        return settings

    def with_classes(self, names: Sequence[str]) -> Settings:
        if not self.classes:
            raise InvalidError(
                "the campaign has no list of classes to add to, so it takes any label already."
                " To give it a list, use classes (--classes)"
            )
        return replace(self, classes=tuple(dict.fromkeys([*self.classes, *names])))

    def with_strategy(self, strategy: str | Strategy) -> Settings:
        """Less the pins on terms that it lacks."""
        terms = replace(self, strategy=strategy).definition.priors
        pins = {name: weight for name, weight in self.pinned_weights.items() if name in terms}
        return replace(self, strategy=strategy, pinned_weights=pins)

    def check(self, registry: Registry | None = None) -> None:
        """Without a registry, takes the strategy as already checked."""
        if not self.rules.has_classes and self.classes:
            raise InvalidError(f"a campaign whose task is {self.task!r} has no classes")
        if registry is not None:
            self.definition.check(registry, self.task)
        limits.CLASSES.check("the number of classes", len(self.classes))
        limits.LABEL_LENGTH.check_texts("a class", self.classes)
        limits.LABELS_PER_ITEM.check("labels_per_item", self.labels_per_item, 1)
        limits.SHARE.check("audit_share", self.audit_share)
        for name in ("budget", "cost_budget", "display_cost", "item_cost"):
            limits.MAGNITUDE.check(name, getattr(self, name))
        known = self.definition.priors
        for name, weight in self.pinned_weights.items():
            if name not in known:
                raise InvalidError(
                    f"pinned_weights names {name[:60]!r}; the strategy has: {listed(known)}"
                )
            limits.WEIGHT.check(f"the pinned weight of {name!r}", weight)

    def check_classes(self, names: Collection[str]) -> None:
        """Those of a model."""
        limits.LABEL_LENGTH.check_texts("class", names)
        if unknown := self._unknown(names):
            raise InvalidError(f"class {unknown[:60]!r} is not one of {self._closed_list}")

    def check_labels(self, items: Mapping[str, str]) -> None:
        """`items` has each class that some labels name, with the id of one of them."""
        if "" in items:
            raise InvalidError(f"the label of id {items[''][:200]!r} names a class that is empty")
        limits.LABEL_LENGTH.check_texts("label", items)
        if unknown := self._unknown(items):
            raise InvalidError(
                f"label {unknown[:60]!r} is not one of {self._closed_list}. It came for id"
                f" {items[unknown][:200]!r}, in a {self.task} campaign"
            )

    def _unknown(self, names: Collection[str]) -> str | None:
        return min(set(names) - set(self.classes), default=None) if self.classes else None

    @property
    def _closed_list(self) -> str:
        return f"the campaign's classes: {listed(self.classes)}"
