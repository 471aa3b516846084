"""The displays that a campaign has handed out, and what their leases still hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pickwise import limits
from pickwise.campaign.campaign import Campaign


@dataclass(frozen=True)
class ListedDisplay:
    number: int
    annotator: str
    review: bool
    time: float | None  # these two are forgotten of a lease that outlasts very many displays
    size: int
    open_ids: Sequence[str]
    expires_at: float | None


def list_displays(
    campaign: Campaign, start: int, count: int, only_open: bool
) -> tuple[list[ListedDisplay], int | None]:
    """The displays from the number `start` on, and the number at which the next page starts."""
    with campaign.journal.lock:
        state, now = campaign.state, campaign.now
        past = {display.number: display for display in state.displays}
        leases = state.leases.by_number.items()
        live = {n: replace(one, costs={**one.costs}) for n, one in leases if one.expires_at > now}
    pool, listed, size = campaign.pool(), list[ListedDisplay](), 0
    for number in sorted(n for n in (live if only_open else {*live, *past}) if n >= start):
        if len(listed) == count or size > limits.MESSAGE_BYTES.most // 32:
            return listed, number
        record, lease = past.get(number), live.get(number)
        about = lease or past[number]
        ids = pool.ids(list(lease.costs)) if lease else []
        time, slots = (record.time, record.size) if record else (None, 0)
        end = lease.expires_at if lease else None
        listed.append(ListedDisplay(number, about.annotator, about.review, time, slots, ids, end))
        size += len(about.annotator) + 64 + sum(len(item) + 4 for item in ids)
    return listed, None
