"""What HTTP adds to a display, and how long the campaign page takes to open.

python -m benchmarks.web [--items N] [--dim N] [--labels N]
"""

import http.client
import json
import time
from collections.abc import Callable
from contextlib import closing

import click
import numpy as np
from benchmarks.harness import Mixture, serving
from playwright.sync_api import Browser
from tests.support.browser import chromium, settled
from tests.support.processes import Server

from pickwise_client import Client


def displays(server: Server, client: Client, pool: Mixture, size: int, rounds: int) -> None:
    """Twin campaigns make the same displays, so each pair of times differs by the interface."""

    def over_grpc(campaign: str) -> list[str]:
        return client.select_display(campaign, size=size).ids

    def over_http(campaign: str) -> list[str]:
        body = json.dumps({"campaign": campaign, "size": size, "requestId": str(time.time_ns())})
        path = "/pickwise.v1.SelectionService/SelectDisplay"
        connection.request("POST", path, body, {"Content-Type": "application/json"})
        return [item["id"] for item in json.load(connection.getresponse())["display"]["items"]]

    ways: list[Callable[[str], list[str]]] = [over_grpc, over_http]
    times = np.empty((rounds, 2))
    for way in range(2):
        client.create_campaign(f"{size}-{way}", pool="small")
    with closing(http.client.HTTPConnection(server.http)) as connection:
        for turn in range(rounds):
            picked = []
            for way in (turn % 2, 1 - turn % 2):
                start = time.perf_counter()
                picked.append(ways[way](f"{size}-{way}"))
                times[turn, way] = 1000 * (time.perf_counter() - start)
                client.submit_labels(f"{size}-{way}", pool.labels(picked[-1]))
            assert picked[0] == picked[1], "the twin campaigns have parted"
    (grpc, json_), added = np.median(times, axis=0), np.median(np.diff(times))
    print(f"display of {size}: gRPC {grpc:.1f} ms, JSON {json_:.1f} ms, added {added:.1f} ms")


def visit(browser: Browser, server: Server, when: str, *, until_whole: bool = True) -> None:
    with browser.new_context() as context:
        page, start = context.new_page(), time.perf_counter()
        page.goto(f"http://{server.http}/campaign?name=watched", timeout=0)
        page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
        line = f"page, {when}: open in {time.perf_counter() - start:.2f} s"
        assert page.inner_text("h1") == "watched"
        if until_whole:
            settled(page)
            line += f", up to date in {time.perf_counter() - start:.1f} s"
        print(line)


def pages(server: Server, client: Client, pool: Mixture, labels: int) -> None:
    def round_of_labels() -> None:
        client.submit_labels("watched", pool.labels(client.select_display("watched", 100).ids))

    client.create_campaign("watched", pool="large")
    with chromium() as browser:
        browser.new_page().goto(f"http://{server.http}/healthz")  # the browser's own start-up
        visit(browser, server, "before the pool is indexed")
        for _ in range(5):
            round_of_labels()
        visit(browser, server, "500 labels")
        pool.label_first(client, "watched", min(labels, pool.items // 2))
        count = client.get_campaign("watched").labels
        visit(browser, server, f"{count:,} labels", until_whole=False)
        for _ in range(3):
            round_of_labels()
            visit(browser, server, "just after 100 more", until_whole=False)
        server.kill()
        server.start()
        visit(browser, server, "first request after a restart", until_whole=False)
        visit(browser, server, "while its slow parts are worked out")


@click.command()
@click.option("--items", default=1_000_000, help="In the page's pool; 0 leaves the page out.")
@click.option("--dim", default=384)
@click.option("--labels", default=100_000, help="In the page's campaign, at the end.")
@click.option("--rounds", default=40, help="Pairs of displays of each size, on 10,000 items.")
def main(items: int, dim: int, labels: int, rounds: int) -> None:
    small, large = Mixture(10_000, dim), Mixture(items, dim)
    with serving() as (server, client):
        small.upload(client, "small")
        for size in (1, 20, 100):
            displays(server, client, small, size, rounds)
        if items:
            large.upload(client, "large")
            pages(server, client, large, labels)


if __name__ == "__main__":
    main()
