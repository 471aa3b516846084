"""A weight is its pin if it has one, and otherwise its prior times the policy's factor."""

from collections.abc import Mapping

from pickwise.selection.strategy import Strategy
from pickwise.store.events.campaign_pb2 import Numbers, Weighting
from pickwise.terms import Learned
from pickwise.terms.declarations import DIVERSITY


def current_weights(weighting: Weighting) -> dict[str, float]:
    pinned, factors = weighting.pinned, weighting.factors
    return {
        name: pinned.get(name, prior * factors.get(name, 1.0))
        for name, prior in sorted(weighting.priors.items())
    }


def learned_in(weighting: Weighting) -> Learned:
    memory = {name: list(numbers.values) for name, numbers in weighting.memory.items()}
    return Learned(dict(weighting.factors), memory)


def changed(
    weighting: Weighting,
    *,
    priors: Mapping[str, float] | None = None,
    learned: Learned | None = None,
    pinned: Mapping[str, float] | None = None,
) -> Weighting:
    learned = learned or learned_in(weighting)
    return Weighting(
        priors=weighting.priors if priors is None else priors,
        factors=learned.factors,
        memory={name: Numbers(values=values) for name, values in learned.memory.items()},
        pinned=weighting.pinned if pinned is None else pinned,
    )


def carried_over(weighting: Weighting, old: Strategy, new: Strategy) -> Weighting:
    """What still holds under a new strategy: what the same policy has learned of the same terms."""
    if new == old:
        return weighting
    same = {choice.name for choice in new.terms if choice in old.terms}
    if new.diversity == old.diversity:
        same.add(DIVERSITY)
    priors = {n: weighting.priors[n] if n in same else p.start for n, p in new.priors.items()}
    learned = {n: f for n, f in weighting.factors.items() if n in same and new.policy == old.policy}
    # A policy's memory may go by the terms' positions, or hold rewards that another draw earned.
    return changed(weighting, priors=priors, learned=Learned(learned))
