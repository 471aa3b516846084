"""How much memory a call on a pool or campaign takes while it runs."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from pickwise import limits
from pickwise.campaign.campaign import Campaign
from pickwise.displays.request import DisplayRequest
from pickwise.models.platform.storage import classes_in
from pickwise.pool.epochs import measuring_bytes
from pickwise.pool.memory import MEMORY
from pickwise.pool.pool import Pool
from pickwise.selection.footprint import working_bytes
from pickwise.threads import CancelCheck

_PER_ANSWERED_NUMBER = 24  # float32 parts, their join, the reply and its wire form


def pool_bytes(pool: Pool, size: int = 0, classes: int = 0) -> int:
    """For a pass over the pool that picks `size` items. Measuring ends before the pass begins."""
    items, dim = pool.state.size, pool.entry.dim
    measuring = 0 if pool.is_measured else measuring_bytes(items, dim, pool.exact_items)
    return max(measuring, working_bytes(size, items, dim, classes))


def campaign_bytes(campaign: Campaign, size: int = 0, predicted: int = 0) -> int:
    """For a call that picks `size` items, and gives the probabilities of `predicted` items."""
    with campaign.journal.lock:
        state = campaign.state
        named = {*campaign.class_counts, *state.class_vectors.classes}
        classes = len(named.union(classes_in(state.predictions)))
    numbers = min(predicted * classes, limits.NUMBERS.most)
    return pool_bytes(campaign.pool(), size, classes) + _PER_ANSWERED_NUMBER * numbers


def room_to_select(
    campaign: Campaign, requests: Sequence[DisplayRequest], check_cancelled: CancelCheck
) -> AbstractContextManager[None]:
    """Requests that share a selection share its room."""
    usual_cost = campaign.state.settings.item_cost
    size = sum(request.size or _bought(request.max_cost, usual_cost) for request in requests)
    draw = campaign.toolkit.draw(campaign.state.settings.definition)
    return MEMORY.room(campaign_bytes(campaign, size) + draw.extra_bytes, check_cancelled)


def _bought(cost: float, each: float) -> int:
    most = limits.DISPLAY_SIZE.most
    return int(min(cost / each, most)) if each else most
