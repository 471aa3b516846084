"""A campaign at one moment: its labels and its pool, which later calls do not change."""

from dataclasses import dataclass
from functools import cached_property, partial

from pickwise.arrays import Floats
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.predictions import submitted_predictions
from pickwise.campaign.weighting import changed, current_weights
from pickwise.pool.atlas import CLUSTERS
from pickwise.pool.pool import Pool
from pickwise.pool.rowset import RowSet
from pickwise.pool.view import PoolView
from pickwise.selection.strategy import Strategy
from pickwise.selection.term_set import TermSet
from pickwise.tasks.consensus import Consensus
from pickwise.tasks.training import Training
from pickwise.terms import Family, Need
from pickwise.threads import CancelCheck

_SOUND_AGREEMENT = 0.2  # below this, the structural terms lose weight in proportion
_LEAST_TRUST = 0.1


@dataclass(frozen=True)
class CampaignView:
    campaign: Campaign
    pool: Pool
    items: PoolView
    consensus: Consensus
    check_cancelled: CancelCheck

    @classmethod
    def of(cls, campaign: Campaign, check_cancelled: CancelCheck) -> CampaignView | None:
        """None while the pool is empty and has never been measured."""
        consensus, pool = campaign.consensus(), campaign.pool()
        view = pool.view()
        return None if view is None else cls(campaign, pool, view, consensus, check_cancelled)

    @cached_property
    def training(self) -> Training:
        uid, state = self.campaign.entry.uid, self.campaign.state
        sources = state.class_vectors, state.test_rows, self.campaign.task.guides
        return Training(uid, self.consensus, self.items, self.check_cancelled, *sources)

    @cached_property
    def seed(self) -> tuple[int, int]:
        return self.campaign.state.settings.seed, self.campaign.state.tallies.displays

    def still_present(self, rows: RowSet) -> RowSet:
        """Those rows, less any that have left the pool since this view was taken."""
        if self.pool.state.removals == self.items.removals:
            return rows
        return rows.where(self.pool.state.alive.values[: len(rows.mask)])

    def priors(self, strategy: Strategy) -> dict[str, float]:
        labels, installed = self.training.labels, self.campaign.toolkit.registry.terms
        named = self.campaign.task.classes_among(labels.names)
        classes = len({*named, *self.training.class_vectors.classes})
        priors = {name: p.at(len(labels), classes) for name, p in strategy.priors.items()}
        agreement = (
            self.campaign.task.cluster_agreement(self.training)
            if strategy.checks_clusters
            else None
        )
        if agreement is not None:
            trust = min(max(agreement / _SOUND_AGREEMENT, _LEAST_TRUST), 1)
            for name in priors.keys() & installed.keys():
                priors[name] *= trust if installed[name].plugin.family is Family.STRUCTURAL else 1
        return priors

    def weights(self) -> dict[str, float]:
        state = self.campaign.state
        return current_weights(
            changed(state.weighting, priors=self.priors(state.settings.definition))
        )

    def term_set(self, strategy: Strategy, examples: Floats | None = None) -> TermSet:
        campaign = self.campaign
        terms, failed = campaign.toolkit.terms(strategy)
        first_size, leased = campaign.state.tallies.first_display_size, campaign.leased_rows()
        predicts = campaign.toolkit.draw(strategy).uses_predictions or any(
            term.family is Family.PREDICTION or {Need.PREDICTIONS, Need.REJECTS} & set(term.needs)
            for term in terms.values()
        )
        context = campaign.task.context(
            self.training,
            partial(submitted_predictions, campaign),
            predicts,
            task=campaign.task.name,
            seed=self.seed,
            clusters=max(first_size, 1) if strategy.clusters_by_first_display else CLUSTERS,
            leased_rows=leased,
            examples=examples,
        )
        return TermSet(campaign.toolkit, strategy, context, failed)
