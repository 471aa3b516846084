"""How much memory an analysis takes to fit the models that the cache lacks, or to export one."""

from pickwise.campaign.campaign import Campaign
from pickwise.campaign.view import CampaignView
from pickwise.models.kernel_ridge import MOST_SUPPORT
from pickwise.pool.epochs import CELLS
from pickwise.tasks.task import Analysis
from pickwise.threads import never_cancelled

_FILE_COPIES = 5  # the graph, the file, the reply, and its form on the wire in JSON
_PER_CLASS_NUMBER = 40  # the working copies that bring class vectors into the pool's space


def export_bytes(campaign: Campaign) -> int:
    """For a model's file, beside its fit. It counts every part that any task's model can have."""
    pool, state = campaign.pool(), campaign.state
    with campaign.journal.lock:
        classes = len({*campaign.class_counts, *state.class_vectors.classes})
        support = min(state.answers.vote_count + len(state.class_vectors), MOST_SUPPORT)
    dim, items = pool.entry.dim, pool.state.size
    cells = items if items <= pool.exact_items else CELLS
    numbers = (2 * cells + 2 * classes + 1024) * dim + support * (3 * dim + 3 * classes + 1024)
    return _FILE_COPIES * 4 * numbers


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
