"""A campaign's state as bytes, so that start-up need not replay its whole log."""

from dataclasses import asdict

import numpy as np

from pickwise.campaign import class_vectors
from pickwise.campaign.answers import Answers
from pickwise.campaign.settings import Settings
from pickwise.campaign.state import CampaignState, Tallies
from pickwise.errors import ServiceError
from pickwise.models.platform.storage import by_place
from pickwise.store.events.campaign_pb2 import CampaignSnapshot, Displayed, Slot
from pickwise.store.events.catalog_pb2 import RequestKey
from pickwise.store.files import decode_arrays, encode_arrays
from pickwise.store.records import parse

SNAPSHOT_VERSION = 3


def encode_state(state: CampaignState, offset: int) -> bytes:
    leases = [
        Displayed(
            number=number,
            annotator=lease.annotator,
            expires_at=lease.expires_at,
            slots=[Slot(row=row, cost=cost) for row, cost in lease.costs.items()],
        )
        for number, lease in state.leases.by_number.items()
    ]
    seen = state.requests.seen
    rest = CampaignSnapshot(
        version=SNAPSHOT_VERSION,
        offset=offset,
        time=state.time,
        settings=state.settings.to_json(),
        weighting=state.weighting,
        annotators=state.answers.annotators.names,
        labels=state.answers.labels.names,
        leases=leases,
        shown=state.shown.values(),
        requests=[RequestKey(id=name, digest=digest) for name, (_, digest) in seen.items()],
        predictions=state.predictions.values(),
        history=state.history,
        last_display=state.last_display,
        tallies=asdict(state.tallies),
        stream=state.stream,
        class_vectors=class_vectors.stored(state.class_vectors.by_class()),
    )
    return encode_arrays(
        {
            "rest": np.frombuffer(rest.SerializeToString(), np.uint8),
            "answers": state.answers.records,
            "request_offsets": np.array([at for at, _ in seen.values()], np.int64),
        }
    )


def decode_state(snapshot: bytes | None) -> tuple[CampaignState, int]:
    """The state and its offset. The log is kept whole, so an unreadable snapshot loses nothing."""
    state = CampaignState()
    try:
        arrays = decode_arrays(snapshot or b"", "a snapshot")
        rest = parse(CampaignSnapshot, arrays["rest"].tobytes(), "a snapshot")
    except ServiceError:
        return state, 0
    if rest.version != SNAPSHOT_VERSION:
        return state, 0
    state.time, state.weighting = rest.time, rest.weighting
    state.settings = Settings.from_json(rest.settings)
    state.class_vectors = class_vectors.after(state.class_vectors, rest.class_vectors, ())
    state.answers = Answers(state.settings.rules, arrays["answers"], rest.annotators, rest.labels)
    for lease in rest.leases:
        state.leases.grant(lease)
    state.shown.update((slot.row, slot) for slot in rest.shown)
    for key, offset in zip(rest.requests, arrays["request_offsets"].tolist(), strict=True):
        state.requests.record(key, offset)
    state.predictions = by_place(rest.predictions)
    state.history, state.last_display = list(rest.history), rest.last_display
    state.tallies = Tallies(**{k: type(v)(rest.tallies[k]) for k, v in asdict(Tallies()).items()})
    state.stream.extend(rest.stream)
    return state, rest.offset
