"""Label Studio's labelling screen, in a browser."""

import re
from contextlib import contextmanager

from support.browser import chromium


@contextmanager
def signed_in(site, form, email):
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(90_000)
        page.goto(f"{site.url}/user/{form}/")
        page.fill("#email", email)
        page.fill("#password", site.password)
        if form == "signup":
            page.select_option("#how_find_us", index=1)
        page.click("button[type=submit]")
        page.wait_for_url(lambda url: "/user/" not in url)
        yield page


def press_for_next_task(page, button):
    with page.expect_response(re.compile("next_task")) as reply:
        page.locator("button", has_text=button).first.click()
    assert reply.value.ok, "No More Tasks Left in Queue"
    page.wait_for_function(
        "id => document.querySelector('.lsf-current-task__task-id')?.firstChild.data == id",
        arg=reply.value.json()["id"],
    )


def choose(page, name):
    page.locator(".lsf-choice", has_text=name).locator("input").click()
