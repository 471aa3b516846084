"""Calls whose answer comes a page at a time."""

from collections.abc import Iterator
from typing import Any

from pickwise_client.connection import Connection
from pickwise_client.v1.displays_pb2 import ListDisplaysResponse
from pickwise_client.v1.labels_pb2 import ListLabelsResponse
from pickwise_client.v1.pools_pb2 import ListItemsResponse
from pickwise_client.v1.predictions_pb2 import ListPredictionsResponse


class Paging(Connection):
    def _pages[
        Page: ListDisplaysResponse
        | ListItemsResponse
        | ListLabelsResponse
        | ListPredictionsResponse
    ](self, response: type[Page], request: Any) -> Iterator[Page]:
        while True:
            page = self._call(response, request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token
