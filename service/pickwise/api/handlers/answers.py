"""An item's answers as the API's message."""

from google.protobuf.timestamp_pb2 import Timestamp

from pickwise.campaign.answers import Outcome
from pickwise.campaign.listing import LabelledItem
from pickwise_client.v1 import labels_pb2 as pb
from pickwise_client.values import fill_label


def timestamp(seconds: float | None) -> Timestamp | None:
    return Timestamp(seconds=int(seconds), nanos=int(seconds % 1 * 1e9)) if seconds else None


def item_message(item: LabelledItem) -> pb.LabelledItem:
    message = pb.LabelledItem(
        id=item.id,
        rejected=item.rejected,
        agreement=item.agreement,
        disputed=item.disputed,
        dissent=item.dissent,
        final=item.final,
        audit=item.audit,
        test=item.test,
    )
    if item.label is not None:
        fill_label(message.label, item.label, item.id)
    for annotator, answer, time, final in item.votes:
        given = message.votes.add(annotator=annotator, time=timestamp(time), final=final).answer
        given.id = item.id
        if answer.outcome == Outcome.LABEL:
            fill_label(given.label, answer.label, item.id)
        else:
            setattr(given, answer.outcome.name.lower(), True)
    return message
