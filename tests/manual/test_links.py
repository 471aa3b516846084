"""Every relative link and image in the manual leads to a file, and to a heading if it names one."""

import re
from collections import Counter
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from support.docs import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def nodes(page, *kinds):
    tree = SyntaxTreeNode(MarkdownIt().enable("table").parse(page.read_text("utf-8")))
    return [node for node in tree.walk() if node.type in kinds]


def anchors(page):
    """As GitHub makes them. It numbers a heading that comes again."""
    seen = Counter()
    for heading in nodes(page, "heading"):
        words = (node.content for node in heading.walk() if node.type in ("text", "code_inline"))
        anchor = re.sub(r"[^\w -]", "", "".join(words).lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def broken_links(page):
    anchors_of = cache(lambda target: set(anchors(target)))
    for node in nodes(page, "link", "image"):
        link = unquote(node.attrs["href" if node.type == "link" else "src"])
        url = urlsplit(link)
        target = page.parent / (url.path or page.name)
        if url.scheme:
            continue
        if not target.exists() or (url.fragment and url.fragment not in anchors_of(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_in_the_manual_leads_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    (tmp_path / "other.md").write_text("# The `top` draw, again\n```sh\n# comment\n```\n")
    page = tmp_path / "page.md"
    page.write_text(
        "# Here\n[a](#here) [b](other.md#the-top-draw-again) [c](https://example.com/x#y)\n\n"
        "| [d](#there) | ![e](gone.png) |\n|---|---|\n| [f](other.md#comment) | `[g](code)` |\n"
    )
    assert list(broken_links(page)) == ["#there", "gone.png", "other.md#comment"]
