"""Building a large pool, adding to it, sharing it and restarting on it.

python -m benchmarks.lifecycle [--items N] [--labels N] [--store redis]
"""

import click
import numpy as np
from benchmarks.harness import SIZE, Mixture, peak_bytes, row, serving, timed

from pickwise_client import Client


@click.command()
@click.option("--items", default=1_000_000)
@click.option("--labels", default=100_000)
@click.option("--store", default="sqlite")
def main(items: int, labels: int, store: str) -> None:
    pool, step = Mixture(items), items // 100
    with serving(store=store) as (server, client):
        row("Step", "Cost", header=True)
        build = pool.upload(client, "c")
        client.create_campaign("c", pool="c")
        row("Upload to the first display", build + timed(client.select_display, "c", SIZE))
        pool.round_seconds(client, "c")

        def added(start: int) -> float:
            usual = timed(client.select_display, "c", SIZE)
            seconds = pool.add(client, "c", range(start, start + step))
            return seconds + timed(client.select_display, "c", SIZE) - usual

        growth = [added(items + turn * step) for turn in range(5)]
        row("Adding 1%, with what it adds to the next display", float(np.median(growth)))
        row("Peak memory with one campaign", f"{peak_bytes(server) / 1e9:.2f} GB")
        for name in map(str, range(9)):
            client.create_campaign(name, pool="c")
            pool.round_seconds(client, name, rounds=1, warm=0)
        row("Peak memory with ten", f"{peak_bytes(server) / 1e9:.2f} GB")
        pool.label_first(client, "c", labels)
        row(f"A round with {labels:,} labels", pool.round_seconds(client, "c"))
        server.kill()
        row("After kill -9: imports and start-up", timed(server.start))
        with Client(server.address) as fresh:
            row("and then the first display", timed(fresh.select_display, "c", SIZE))


if __name__ == "__main__":
    main()
