"""The calls on labels."""

from collections.abc import Iterator, Mapping
from typing import Any

from pickwise_client.arguments import NoLabel, answer
from pickwise_client.connection import fresh_id
from pickwise_client.errors import refusing, refusing_lazily
from pickwise_client.paging import Paging
from pickwise_client.reports import Review
from pickwise_client.v1 import labels_pb2 as pb
from pickwise_client.values import LabelValue, label_value


class LabelCalls(Paging):
    @refusing
    def submit_labels(
        self,
        campaign: str,
        labels: Mapping[str, LabelValue | NoLabel],
        *,
        annotator: str | None = None,
        request_id: str | None = None,
        final: bool = False,
    ) -> pb.SubmitLabelsResponse:
        """Stores all or none. An annotator's second label on an item corrects the first.

        `final` labels outrank every vote, and only another call with `final` changes them.
        """
        answers = [answer(item, label) for item, label in dict(labels).items()]
        request = pb.SubmitLabelsRequest(
            campaign=campaign,
            answers=answers,
            annotator=annotator,
            request_id=fresh_id(request_id),
            final=final,
        )
        return self._call(pb.SubmitLabelsResponse, request)

    @refusing
    def labels(self, campaign: str) -> dict[str, Any]:
        """The consensus label of each labelled item."""
        return {
            item.id: label_value(item.label)
            for item in self.labelled_items(campaign)
            if item.HasField("label")
        }

    @refusing_lazily
    def labelled_items(
        self,
        campaign: str,
        page_size: int = 20_000,
        *,
        withdrawn: bool = False,
        history: bool = False,
    ) -> Iterator[pb.LabelledItem]:
        """Every answered item with each annotator's answer, skips and rejects included.

        With `withdrawn`, the answers are the labels that were taken back. With `history`, they are
        all the labels that were corrected, taken back or queued again, the oldest first.
        """
        request = pb.ListLabelsRequest(
            campaign=campaign, page_size=page_size, withdrawn=withdrawn, history=history
        )
        for page in self._pages(pb.ListLabelsResponse, request):
            yield from page.items

    @refusing
    def review_labels(self, campaign: str, count: int = 100) -> Review:
        """Each annotator's reliability, and up to `count` labels that are likely to be wrong."""
        request = pb.ReviewLabelsRequest(campaign=campaign, count=count)
        return Review.of(self._call(pb.ReviewLabelsResponse, request))
