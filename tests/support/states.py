"""Compares campaign states field by field, so that a field left out of snapshots shows."""

from collections import OrderedDict, deque

import numpy as np
from google.protobuf.message import Message

from pickwise.arrays import Column
from pickwise.campaign.state import CampaignState
from pickwise.store.events.campaign_pb2 import CampaignEvent

_NOT_STATE = {"unsaved", "version", "definition"}  # bookkeeping of one process


def plain(value):
    if isinstance(value, Message):
        return value.SerializeToString(deterministic=True)
    if isinstance(value, Column):  # whose length depends on how it was grown
        return value.values.tobytes().rstrip(b"\0")
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, OrderedDict):
        return plain(list(value.items()))
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple | deque):
        return [plain(part) for part in value]
    if hasattr(value, "__dict__"):
        return {name: plain(part) for name, part in vars(value).items() if name not in _NOT_STATE}
    return value


def replayed(store, log):
    """From the first record, with no snapshot."""
    state = CampaignState()
    for offset, record in enumerate(store.read(log, 0, 10**9).records):
        state.apply(CampaignEvent.FromString(record), offset)
    return state
