"""Lets a new campaign start from the weights that another has learned."""

from pickwise.campaign.campaign import Campaign
from pickwise.campaign.settings import Settings
from pickwise.errors import InvalidError, listed


def inherited_factors(source: Campaign, settings: Settings) -> dict[str, float]:
    """Each weight over its prior. The policy's memory is of the other pool, and stays behind."""
    with source.journal.lock:
        theirs, factors = source.state.settings, dict(source.state.weighting.factors)
    refusal = f"cannot take weights from campaign {source.entry.name!r}"
    if theirs.task != settings.task:
        raise InvalidError(f"{refusal}: its task is {theirs.task!r}, not {settings.task!r}")
    old, new = theirs.definition, settings.definition
    if differing := sorted(old.priors.keys() ^ new.priors.keys()):
        raise InvalidError(
            f"{refusal}: the strategies must have the same terms, and only one of them has"
            f" {listed(differing)}"
        )
    off = sorted(name for name, factor in factors.items() if not factor)
    if off and old.policy != new.policy:  # one that multiplies could never bring them back
        raise InvalidError(
            f"{refusal}: its policy {old.policy!r} has switched off {listed(off)}, which the policy"
            f" {new.policy!r} cannot take over"
        )
    return factors
