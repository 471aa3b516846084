"""Reads the campaign page as text, with no browser."""

import html
import re

from support.processes import wait_until


def words(reply):
    assert reply.status_code == 200, reply.text
    main = re.sub("</?bdi>|<wbr>", "", reply.text.partition("<main>")[2])
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


def settled(http, name="c"):
    def attempt():
        reply = http.get("/campaign", params={"name": name})
        return None if "data-pending>" in reply.text else reply

    text = words(wait_until(attempt))
    assert "Not available" not in text
    return text
