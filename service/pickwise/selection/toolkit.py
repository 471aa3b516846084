"""The plugins that a server has, as one campaign's strategy asks for them."""

import copy
from dataclasses import dataclass, field

from pickwise.errors import InvalidError
from pickwise.instruments import TERM_FAILURES
from pickwise.selection.guarded_policy import GuardedPolicy
from pickwise.selection.strategy import Strategy
from pickwise.terms import Draw, Policy, Term
from pickwise.terms.guard import Guard, failure_name
from pickwise.terms.registry import Installed, Registry
from pickwise.terms.scoring import TERM_SECONDS


@dataclass(frozen=True)
class Toolkit:
    """The plugins that the operator installed, and how long each may take for one display."""

    registry: Registry
    seconds: float = TERM_SECONDS
    campaign: str = ""  # whose they are: a plugin that hangs is left out of that campaign alone
    _policies: dict[tuple[str, ...], GuardedPolicy] = field(default_factory=dict, init=False)

    def draw(self, strategy: Strategy) -> Draw:
        """For what it declares. One that is not installed has the defaults."""
        found = self.registry.draws.get(strategy.draw)
        return found.plugin if found else Draw()

    def draw_guard(self, strategy: Strategy, pairing_terms: int) -> Guard[Draw]:
        """The terms' `beside` runs within the draw, which must not be blamed for their time."""
        found = self.registry.draws[strategy.draw]
        seconds = self._time_for(found)
        return Guard(
            copy.copy(found.plugin), seconds and seconds * (1 + pairing_terms), self.campaign
        )

    def policy(self, strategy: Strategy) -> Policy:
        """It never raises for a fault of the plugin. One that is not installed changes nothing."""
        if not (found := self.registry.policies.get(strategy.policy)):
            return Policy()
        if (key := _policy_key(strategy)) not in self._policies:
            seconds = self._time_for(found)
            self._policies[key] = GuardedPolicy(
                found.plugin, strategy.priors, seconds, self.campaign
            )
        return self._policies[key]

    def policy_failure(self, strategy: Strategy) -> dict[str, str]:
        policy = self._policies.get(_policy_key(strategy))
        reason = policy and policy.failure
        return {failure_name("policy", strategy.policy): reason} if reason else {}

    def terms(self, strategy: Strategy) -> tuple[dict[str, Term], dict[str, str]]:
        """A strategy's terms, and the reason for each of its plugins that this server lacks."""
        terms, failed = {}, {}
        for choice in strategy.terms:
            try:
                terms[choice.name] = self.registry.make(choice.name, choice.parameters)
            except InvalidError as error:
                failed[choice.name] = str(error)
        chosen = (self.registry.draws, strategy.draw), (self.registry.policies, strategy.policy)
        for known, name in chosen:
            if name not in known:
                reason = f"{known.kind} {name!r} is not installed on this server"
                failed[failure_name(known.kind, name)] = reason
        for name in failed:
            TERM_FAILURES.labels(name).inc()
        return terms, failed

    def _time_for(self, found: Installed[Draw] | Installed[Policy]) -> float | None:
        """The built-in ones have no limit, since a large display may rightly take long."""
        return None if found.is_built_in else self.seconds


def _policy_key(strategy: Strategy) -> tuple[str, ...]:
    return strategy.policy, *strategy.priors
