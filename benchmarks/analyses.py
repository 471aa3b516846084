"""The calls that fit classifiers, with very many labels and with very many classes.

    python -m benchmarks.analyses

Each call follows a new label, so nothing that it fits is cached. A time is the median of five, or
with 10,000 classes of one.
"""

from collections.abc import Callable
from itertools import count

import numpy as np
from benchmarks.harness import SIZE, Mixture, row, serving, timed

CASES = [(10, 1000), (10, 10_000), (10, 100_000), (1000, 10_000), (10_000, 20_000)]
ITEMS = 200_000


def measure(pool: Mixture, labels: int, repeats: int) -> list[float]:
    ids, unlabelled = list(map(str, range(1000))), count(labels)
    with serving() as (_, client):

        def after_a_label(call: Callable[..., object], *arguments: object) -> float:
            client.submit_labels("c", pool.labels([next(unlabelled)]))
            return timed(call, "c", *arguments)

        pool.upload(client, "c")
        client.create_campaign("c", pool="c")
        pool.label_first(client, "c", labels)
        first = timed(client.select_display, "c", SIZE)
        calls = (client.predict, ids), (client.diagnose,), (client.review_labels,)
        times = [[after_a_label(*call) for call in calls] for _ in range(repeats)]
    return [first, *np.median(times, axis=0).tolist()]


def main() -> None:
    row("Classes", "Labels", "First display", "Predict", "Diagnose", "ReviewLabels", header=True)
    for classes, labels in CASES:
        repeats = 1 if classes > 1000 else 5
        row(classes, labels, *measure(Mixture(ITEMS, classes=classes), labels, repeats))


if __name__ == "__main__":
    main()
