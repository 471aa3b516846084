"""Takes items out of a campaign for good. The pool must have stopped giving out their rows."""

from pickwise.arrays import Ints
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.predictions import drop_predictions, stored_files, sweep
from pickwise.store.events.campaign_pb2 import CampaignEvent, Forgotten
from pickwise.store.requests import NO_KEY


def erase_rows(campaign: Campaign, rows: Ints) -> None:
    """Leaves nothing of them in the state, the log or the folder. After a failure, call it again.

    The store's own files may hold the old records until it is purged.
    """
    # A submission that has written one of these has either been committed before the erasure, or
    # is overtaken by it. So those that no record then names are a crash's, and may have the rows.
    files = stored_files(campaign)
    erased = Forgotten(rows=rows.tolist(), erased=True)
    campaign.commit(NO_KEY, lambda: CampaignEvent(forgotten=erased))
    drop_predictions(campaign, rows)
    sweep(campaign, files)
    campaign.compactor.compact()


def forget_rows(campaign: Campaign, rows: Ints) -> None:
    """Frees what is kept for items that were removed without an answer."""

    def decide() -> CampaignEvent | None:
        shown = [row for row in rows.tolist() if row in campaign.state.shown]
        return CampaignEvent(forgotten=Forgotten(rows=shown)) if shown else None

    campaign.commit(NO_KEY, decide)
    drop_predictions(campaign, rows)
