"""Calls whose answer comes a page at a time."""

from collections.abc import Iterator
from typing import Any

from google.protobuf.message import Message

from pickwise_client.connection import Connection


class Paging(Connection):
    def _pages[Page: Message](self, response: type[Page], request: Any) -> Iterator[Page]:
        while True:
            page: Any = self._call(response, request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token
