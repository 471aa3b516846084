"""The calls that test the campaign's model, and that take it away."""

from collections.abc import Iterable
from pathlib import Path

from pickwise_client.arguments import texts
from pickwise_client.connection import fresh_id
from pickwise_client.errors import refusing
from pickwise_client.paging import Paging
from pickwise_client.v1 import models_pb2 as pb


class ModelCalls(Paging):
    @refusing
    def export_model(
        self, campaign: str, path: str | Path | None = None, *, by_frequency: bool = True
    ) -> bytes:
        """The model behind `predict`, as an ONNX file. It is also written to any `path`.

        The file takes raw `vectors` and gives `probabilities`, or `values` for numbers. It holds
        vectors of the pool's items.
        """
        request = pb.ExportModelRequest(campaign=campaign, by_frequency=by_frequency)
        onnx = self._call(pb.ExportModelResponse, request).onnx
        if path is not None:
            Path(path).write_bytes(onnx)
        return onnx

    @refusing
    def set_aside_items(
        self,
        campaign: str,
        ids: Iterable[str] | None = None,
        *,
        count: int | None = None,
        release: bool = False,
        request_id: str | None = None,
    ) -> list[str]:
        """Adds items to the test set: those of `ids`, or `count` more that are drawn at random.

        No model learns from their labels, and `diagnose` reports on them. With `release` the items
        of `ids` leave the test set. It returns those that joined or left.
        """
        if (ids is None) == (count is None):
            raise ValueError("give either ids or count")
        request = pb.SetAsideItemsRequest(
            campaign=campaign,
            ids=texts(() if ids is None else ids),
            count=count,
            release=release,
            request_id=fresh_id(request_id),
        )
        return list(self._call(pb.SetAsideItemsResponse, request).ids)

    @refusing
    def test_items(self, campaign: str) -> list[str]:
        """The ids of the test set."""
        pages = self._pages(pb.ListTestItemsResponse, pb.ListTestItemsRequest(campaign=campaign))
        return [item for page in pages for item in page.ids]
