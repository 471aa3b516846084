from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from pickwise import limits
from pickwise.analysis.synthesis import synthesise
from pickwise.api.handlers.answers import item_message, timestamp
from pickwise.api.handlers.handler import Call, batch, matrix, packed, page, request_key, rpc
from pickwise.api.handlers.pools import neighbours
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.leases import DEFAULT_SECONDS
from pickwise.campaign.listing import items_on
from pickwise.displays import leasing, listing
from pickwise.displays.request import DisplayRequest
from pickwise.displays.triage import triage
from pickwise.pool.attributes import Condition
from pickwise.store.events.campaign_pb2 import Displayed, Slot
from pickwise_client.v1 import displays_pb2 as pb
from pickwise_client.values import fill_label


def _message(campaign: Campaign, display: Displayed) -> pb.Display:
    """A repeated request's display may name items that have been erased since."""
    ids = campaign.pool().ids_or_blanks([slot.row for slot in display.slots])
    slots = {item: slot for item, slot in zip(ids, display.slots, strict=True) if item}
    terms = list(display.terms)
    message = pb.Display(
        number=display.number,
        items=[
            pb.DisplayItem(
                id=item,
                contributions=dict(zip(terms, slot.contributions, strict=True)),
                audit=slot.audit,
            )
            for item, slot in slots.items()
        ],
        expires_at=timestamp(display.expires_at),
        weights=display.weights,
        abstained=display.abstained,
        failed=display.failed,
        term_versions=display.term_versions,
        short_reason=pb.ShortReason.Value(f"SHORT_REASON_{display.short_reason or 'UNSPECIFIED'}"),
        cost=display.cost,
    )
    if display.review:
        _add_reviews(campaign, list(slots.values()), message)
    return message


def _add_reviews(campaign: Campaign, slots: Sequence[Slot], message: pb.Display) -> None:
    answered = items_on(campaign, [slot.row for slot in slots])
    for item, slot in zip(message.items, slots, strict=True):
        if slot.row in answered:  # as a rule; a repeated request may come after a withdrawal
            item.answers.CopyFrom(item_message(answered[slot.row]))
        if slot.HasField("suggested"):
            fill_label(item.suggested, campaign.task.decode(slot.suggested), item.id)
            item.doubt = slot.doubt


def _display_request(call: Call, request: Any, size: int, **more: Any) -> DisplayRequest:
    seconds, key = request.lease_seconds or DEFAULT_SECONDS, request_key(request)
    return DisplayRequest(
        size, request.annotator, seconds, key=key, check_cancelled=call.check_cancelled, **more
    )


def _condition(message: pb.Condition) -> Condition:
    low = message.min if message.HasField("min") else None
    high = message.max if message.HasField("max") else None
    return Condition(message.attribute, list(message.any_of), low, high)


@rpc
def select_display(call: Call, request: pb.SelectDisplayRequest) -> pb.SelectDisplayResponse:
    displays, like = call.engine.displays(request.campaign), {}
    if request.HasField("like_vectors"):
        like["like_vectors"] = matrix(request.like_vectors, displays.campaign.pool().entry.dim)
    wanted = _display_request(
        call,
        request,
        request.size,
        within=list(request.within.ids) if request.HasField("within") else None,
        where=[_condition(condition) for condition in request.where],
        max_cost=request.max_cost,
        wanted_class=request.wanted_class,
        like_ids=list(request.like_ids),
        review=request.review,
        **like,
    )
    return pb.SelectDisplayResponse(display=_message(displays.campaign, displays.select(wanted)))


def _listed(display: listing.ListedDisplay) -> pb.ListedDisplay:
    fields = asdict(display)
    fields.update(time=timestamp(display.time), expires_at=timestamp(display.expires_at))
    return pb.ListedDisplay(**fields)


@rpc
def list_displays(call: Call, request: pb.ListDisplaysRequest) -> pb.ListDisplaysResponse:
    campaign = call.engine.campaign(request.campaign)
    found, following = listing.list_displays(
        campaign, *page(request.page_size, request.page_token, 1000), request.open
    )
    return pb.ListDisplaysResponse(
        displays=map(_listed, found), next_page_token=str(following or "")
    )


@rpc
def renew_lease(call: Call, request: pb.RenewLeaseRequest) -> pb.RenewLeaseResponse:
    campaign = call.engine.campaign(request.campaign)
    end = leasing.renew_lease(campaign, request.display, request.lease_seconds or DEFAULT_SECONDS)
    return pb.RenewLeaseResponse(expires_at=timestamp(end))


@rpc
def release_lease(call: Call, request: pb.ReleaseLeaseRequest) -> pb.ReleaseLeaseResponse:
    campaign = call.engine.campaign(request.campaign)
    return pb.ReleaseLeaseResponse(released=leasing.release_lease(campaign, request.display))


@rpc
def replace_item(call: Call, request: pb.ReplaceItemRequest) -> pb.ReplaceItemResponse:
    displays = call.engine.displays(request.campaign)
    display = displays.replace_item(request.id, _display_request(call, request, 1))
    return pb.ReplaceItemResponse(display=_message(displays.campaign, display))


@rpc
def triage_items(call: Call, request: pb.TriageItemsRequest) -> pb.TriageItemsResponse:
    campaign, rule = call.engine.campaign(request.campaign), request.WhichOneof("rule")
    items = batch(request.items, campaign.pool().entry.dim)
    wanted = _display_request(call, request, limits.DISPLAY_SIZE.most)
    display = triage(campaign, items, wanted, **{rule: getattr(request, rule)} if rule else {})
    return pb.TriageItemsResponse(
        display=_message(campaign, display), usefulness=display.usefulness
    )


@rpc
def synthesise_query(call: Call, request: pb.SynthesiseQueryRequest) -> pb.SynthesiseQueryResponse:
    campaign = call.engine.campaign(request.campaign)
    query = synthesise(campaign, call.check_cancelled)
    return pb.SynthesiseQueryResponse(
        vector=packed(query.vector),
        score=query.score,
        best_item_score=query.best_item_score,
        nearest=neighbours(call, campaign.pool(), query.vector[None], request.count)[0],
    )
