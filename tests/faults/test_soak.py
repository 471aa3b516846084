"""Steady labelling against a real server, whose memory may grow by the labels alone."""

import os
import time

import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from pickwise_client import Client
from support.pools import begin, blobs
from support.processes import Server

MINUTES = float(os.environ.get("MINUTES", 30))
ROUND_SECONDS, SIZE = 1.0, 10
BYTES_PER_LABEL = 1024  # its record and index, its vector in the models, its share of request ids


def resident_bytes(server):
    """From the metrics, so that scrapes are part of the load."""
    families = text_string_to_metric_families(httpx.get(f"http://{server.http}/metrics").text)
    return next(f.samples[0].value for f in families if f.name == "process_resident_memory_bytes")


@pytest.mark.slow
def test_memory_grows_by_the_labels_alone(tmp_path, store_flags):
    rounds = int(60 * MINUTES / ROUND_SECONDS)
    data, labels, samples = blobs([10_000 + SIZE * rounds // 3] * 3, spread=0.6), 0, []
    with Server(tmp_path, *store_flags) as server, Client(server.address) as client:
        begin(client, data)
        start = time.monotonic()
        for number in range(rounds):
            time.sleep(max(start + number * ROUND_SECONDS - time.monotonic(), 0))
            annotator = f"annotator-{number % 8}"
            display = client.select_display("c", SIZE, annotator=annotator, lease_seconds=30)
            if number % 20:  # the others are abandoned
                client.submit_labels("c", data.labels_of(display.ids), annotator=annotator)
                labels += SIZE
            if number % 10 == 0:
                samples.append((labels, resident_bytes(server)))
        assert client.get_campaign("c").labels == labels
        minutes = (time.monotonic() - start) / 60
    # The first sixth is for warming up: libraries load, and threads and caches come into being.
    counts, resident = np.array(samples[len(samples) // 6 :]).T
    growth = np.polyfit(counts, resident, 1)[0]
    megabytes = " ".join(f"{size / 1e6:.1f}" for size in resident[:: -(-len(resident) // 12)])
    print(f"{labels} labels in {minutes:.0f} minutes; {growth:.0f} bytes a label; MB: {megabytes}")
    print(f"from {resident[0] / 1e6:.1f} to {resident[-1] / 1e6:.1f} MB")
    assert growth < BYTES_PER_LABEL
