"""What repeated requests still need of a campaign's records, once those are trimmed."""

from collections.abc import Collection, Iterable

from pickwise.store.events.campaign_pb2 import Answered, CampaignEvent, KeptReplies

KEPT_BYTES = 512 << 10  # of the latest replies, besides the displays whose leases are open


def kept_replies(
    events: Iterable[CampaignEvent], remembered: Collection[str], leased: Collection[int]
) -> KeptReplies:
    """`remembered` are the ids of requests, and `leased` the numbers of displays."""
    replies: list[CampaignEvent] = []
    dropped: list[str] = []
    erased: set[int] = set()
    for event in events:
        if event.HasField("restated"):
            replies, dropped = list(event.replies.events), list(event.replies.dropped)
        elif event.forgotten.erased:
            erased.update(event.forgotten.rows)
        elif event.request.id in remembered and _tells_more_than_ok(event):
            replies.append(event)
    kept, room = [], KEPT_BYTES
    for reply in reversed(replies):
        if room <= 0 and reply.displayed.number not in leased:
            dropped.append(reply.request.id)
        elif reply.request.id in remembered:
            _pare(reply, erased)
            kept.append(reply)
            room -= reply.ByteSize()
    return KeptReplies(events=kept[::-1], dropped=[name for name in dropped if name in remembered])


def _tells_more_than_ok(event: CampaignEvent) -> bool:
    is_of_split = bool(event.classes_changed.change.split or event.answered.outdated)
    return is_of_split or event.WhichOneof("change") in ("displayed", "set_aside")


def _pare(reply: CampaignEvent, erased: set[int]) -> None:
    """Takes out the erased items, and what only the state needed."""
    reply.ClearField("weighting")
    if reply.HasField("answered"):
        reply.answered.CopyFrom(Answered(outdated=reply.answered.outdated))
    answered, changed = reply.answered, reply.classes_changed
    for rows in (reply.set_aside.rows, changed.requeued_rows, answered.outdated):
        if not erased.isdisjoint(rows):
            rows[:] = [row for row in rows if row not in erased]
    slots = reply.displayed.slots
    for at in reversed(range(len(slots))):
        if slots[at].row in erased:
            del slots[at]
        else:
            slots[at].ClearField("signs")
            slots[at].ClearField("probabilities")
