"""The system's Chromium, headless, able to reach only loopback."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

# A name that leads to this machine, as a page's owner can arrange for theirs.
REBOUND = "rebound.test"
_RESOLVER = f"MAP {REBOUND} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


@contextmanager
def chromium():
    path = shutil.which("chromium")
    assert path, "these tests need chromium on the PATH"
    flags = [f"--host-resolver-rules={_RESOLVER}", "--no-proxy-server", "--disable-gpu"]
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=path, args=flags)) as browser,
    ):
        yield browser


def settled(page):
    """Waits until a campaign's page has all its slow parts."""
    page.wait_for_selector("header:not([data-pending])", timeout=600_000)
    return page
