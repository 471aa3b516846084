"""Calls whose answer comes a page at a time."""

from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

import grpc

from pickwise_client.connection import Connection


class _Page(Protocol):
    next_page_token: str


Page = TypeVar("Page", bound=_Page)


class Paging(Connection):
    def _pages(
        self, method: "grpc.UnaryUnaryMultiCallable[Any, Page]", request: Any
    ) -> Iterator[Page]:
        while True:
            page = self._call(method, request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token
