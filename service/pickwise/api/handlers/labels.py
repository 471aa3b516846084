from dataclasses import asdict

from pickwise import limits
from pickwise.analysis.review import Suspect, find_suspects, rate_annotators
from pickwise.api.handlers.answers import item_message
from pickwise.api.handlers.handler import Call, page, request_key, rpc
from pickwise.campaign import labelling, listing
from pickwise.campaign.answers import Outcome
from pickwise.campaign.labelling import Answer
from pickwise.errors import InvalidError
from pickwise_client.v1 import labels_pb2 as pb
from pickwise_client.values import fill_label, label_value


def _answer(message: pb.Answer) -> Answer:
    outcome = message.WhichOneof("outcome")
    if outcome == "label":
        return Answer(message.id, Outcome.LABEL, label_value(message.label))
    if outcome is None or not getattr(message, outcome):
        raise InvalidError(f"the answer for id {message.id[:200]!r} has no outcome")
    return Answer(message.id, Outcome[outcome.upper()])


def _suspect(suspect: Suspect) -> pb.Suspect:
    if isinstance(suspect.label, str):
        return pb.Suspect(**asdict(suspect))
    message = pb.Suspect(id=suspect.id, doubt=suspect.doubt)
    fill_label(message.value, suspect.label, suspect.id)
    fill_label(message.suggested_value, suspect.suggested, suspect.id)
    return message


@rpc
def submit_labels(call: Call, request: pb.SubmitLabelsRequest) -> pb.SubmitLabelsResponse:
    answers = [_answer(answer) for answer in request.answers]
    campaign = call.engine.campaign(request.campaign)
    receipt = labelling.submit_labels(
        campaign, answers, request.annotator, request_key(request), request.final
    )
    return pb.SubmitLabelsResponse(accepted=len(answers), **asdict(receipt))


@rpc
def list_labels(call: Call, request: pb.ListLabelsRequest) -> pb.ListLabelsResponse:
    campaign = call.engine.campaign(request.campaign)
    items, following = listing.list_labels(
        campaign,
        *page(request.page_size, request.page_token, 1000),
        request.withdrawn,
        request.history,
    )
    return pb.ListLabelsResponse(
        items=map(item_message, items), next_page_token=str(following or "")
    )


@rpc
def review_labels(call: Call, request: pb.ReviewLabelsRequest) -> pb.ReviewLabelsResponse:
    limits.PAGE_SIZE.check("count", request.count)
    campaign = call.engine.campaign(request.campaign)
    suspects = find_suspects(campaign, request.count or 100, call.check_cancelled)
    return pb.ReviewLabelsResponse(
        annotators=[pb.Annotator(**asdict(annotator)) for annotator in rate_annotators(campaign)],
        suspects=map(_suspect, suspects),
    )
