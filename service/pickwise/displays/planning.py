"""Settles the strategy and the weights for one selection."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Floats
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.former_names import FormerNames
from pickwise.campaign.view import CampaignView
from pickwise.campaign.weighting import changed, current_weights, learned_in
from pickwise.displays.request import DisplayRequest
from pickwise.errors import InvalidError, NotReadyError, listed
from pickwise.pool.queries import place_queries
from pickwise.pool.rowset import RowSet
from pickwise.selection.rehearsal import rehearse
from pickwise.selection.strategy import TermChoice, by_draw, by_one_term
from pickwise.selection.term_set import TermSet
from pickwise.store.events.campaign_pb2 import Displayed, Weighting
from pickwise.terms import Learned, Progress


@dataclass(frozen=True)
class DisplayPlan:
    term_set: TermSet
    weights: dict[str, float]
    jitter: float = 0.0
    holdout: float = 0.0
    priors: dict[str, float] | None = None  # None if the campaign's weights play no part
    step: tuple[Learned, Learned] | None = None  # the policy's state before and after
    pinned: Collection[str] = ()  # the terms whose weights the jitter leaves alone

    def description(self) -> Displayed:
        """What a display records of the terms behind it, once they have scored."""
        terms = [scorer.term for scorer, _ in self.term_set.weighted(self.weights)]
        return Displayed(
            terms=[term.name for term in terms],
            term_versions={term.name: term.version for term in terms},
            weights=self.weights,
            abstained=self.term_set.abstained,
            failed=self.term_set.failed,
        )

    def weighting(self, latest: Weighting) -> Weighting:
        """Another server may have taken the same step first, and it must count once."""
        fresh = self.step is not None and learned_in(latest) == self.step[0]
        return changed(
            latest, priors=self.priors, learned=self.step[1] if self.step and fresh else None
        )


def plan_display(
    view: CampaignView, request: DisplayRequest, open_rows: RowSet, rng: np.random.Generator
) -> DisplayPlan:
    if request.is_query:
        return _query(view, request)
    state = view.campaign.state
    strategy, weighting = state.settings.definition, state.weighting
    policy = view.campaign.toolkit.policy(strategy)
    if strategy.starts_at_random and not state.tallies.displays:
        term_set = view.term_set(by_draw("sample"))
        term_set.abstained |= {
            choice.name: "the first display is random" for choice in strategy.terms
        }
        return DisplayPlan(term_set, dict.fromkeys(strategy.priors, 0.0), holdout=policy.holdout)

    term_set, priors, before = (
        view.term_set(strategy),
        view.priors(strategy),
        learned_in(weighting),
    )

    def weights_under(learned: Learned) -> dict[str, float]:
        return current_weights(changed(weighting, priors=priors, learned=learned))

    labels = len(view.training.outside_test)
    progress = Progress(
        list(priors),
        labels,
        state.tallies.first_display_size,
        lambda: view.campaign.task.holdout_score(view.training),
    )
    after = policy.before_display(before, progress, rng)
    if policy.rehearsals and not labels and not before.memory:
        after = rehearse(
            view.items,
            term_set,
            policy,
            before,
            weights_under,
            open_rows,
            set(weighting.pinned),
            rng,
            view.check_cancelled,
        )
    jitter = policy.jitter if term_set.context.predicts else 0.0
    step, pinned = (before, after), set(weighting.pinned)
    return DisplayPlan(term_set, weights_under(after), jitter, policy.holdout, priors, step, pinned)


def _examples(view: CampaignView, request: DisplayRequest) -> Floats:
    parts = []
    if request.like_ids:
        parts.append(view.items.read(view.pool.rows(request.like_ids)).compact.vectors())
    if len(request.like_vectors):
        parts.append(place_queries(view.items, request.like_vectors))
    return np.concatenate(parts)


def _present_name(campaign: Campaign, name: str) -> str:
    with campaign.journal.lock:
        present = FormerNames.of(campaign.state).successors.get(name, name)
    if not present:
        raise InvalidError(f"wanted_class {name[:60]!r} has been split; ask for one of its parts")
    return present


def _query(view: CampaignView, request: DisplayRequest) -> DisplayPlan:
    if request.examples:
        term_set = view.term_set(by_one_term(TermChoice("similarity")), _examples(view, request))
    elif not (task := view.campaign.task).has_classes:
        raise InvalidError(f"a campaign whose task is {task.name!r} has no class to be wanted")
    else:
        wanted = _present_name(view.campaign, request.wanted_class)
        term_set = view.term_set(by_one_term(TermChoice("wanted", parameters={"label": wanted})))
        if wanted not in term_set.context.classes:
            raise NotReadyError(
                f"wanted_class {wanted[:60]!r} has no label yet; label one such item,"
                " give the class a vector in class_vectors, or search with like_ids."
                f" Known classes: {listed(term_set.context.classes)}"
            )
    return DisplayPlan(
        term_set, {name: prior.start for name, prior in term_set.strategy.priors.items()}
    )
