"""How much memory an analysis takes to fit the models that the cache lacks."""

from pickwise.campaign.campaign import Campaign
from pickwise.campaign.view import CampaignView
from pickwise.tasks.task import Analysis
from pickwise.threads import never_cancelled

_PER_CLASS_NUMBER = 40  # the working copies that bring class vectors into the pool's space


def fit_bytes(campaign: Campaign, analysis: Analysis) -> int:
    task, labels, pool = campaign.task, campaign.consensus(), campaign.pool()
    models, vectors = task.models_for(analysis, labels), campaign.state.class_vectors
    if not (models or vectors):
        return 0
    # A view would measure the pool, for which there may be no room yet.
    view = CampaignView.of(campaign, never_cancelled) if pool.is_measured else None
    if view is not None and view.training.has_fitted(models):
        return 0
    placing = _PER_CLASS_NUMBER * vectors.raw.size
    return placing + task.fit_bytes(analysis, labels, vectors, pool.state.size, pool.entry.dim)
