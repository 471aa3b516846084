"""A copy of a campaign's state beside its log, so that start-up need not replay the log."""

from pickwise.campaign.contents import SNAPSHOT_VERSION
from pickwise.campaign.state import CampaignState
from pickwise.errors import ServiceError

__all__ = ["SNAPSHOT_VERSION", "decode_state", "encode_state"]

encode_state = CampaignState.to_bytes


def decode_state(snapshot: bytes | None) -> tuple[CampaignState, int]:
    """The state and its offset. The log says the same, so an unreadable snapshot loses nothing."""
    state = CampaignState()
    try:
        return state, state.load(snapshot or b"", "a snapshot")
    except ServiceError:
        return state, 0
