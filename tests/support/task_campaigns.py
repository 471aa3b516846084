"""A campaign of each task on one made-up pool, with all that a platform can send it."""

import numpy as np

from support.pools import blobs

NEW_TASKS = "tags", "number", "regions"
EVERY_TASK = "class", *NEW_TASKS
DATA = blobs((50, 50, 50), spread=0.9)
TAGS = "<b>", "森", "rare"
_SCALED = (DATA.vectors - DATA.vectors.mean(axis=0)) / DATA.vectors.std(axis=0)
_PRESENT = _SCALED[:, :3] > [0, 0.3, 0.9]
_TAGGED = {
    item: sorted(name for name, has in zip(TAGS, row, strict=True) if has)
    for item, row in zip(DATA.ids, _PRESENT, strict=True)
}
TRUTH = {
    "class": DATA.truth,
    "tags": _TAGGED,
    "number": {
        item: round(float(50 + 10 * x + 3 * y * y), 2)
        for item, (x, y) in zip(DATA.ids, _SCALED[:, :2], strict=True)
    },
    "regions": {
        item: dict.fromkeys(tags, 1 + row % 3) for row, (item, tags) in enumerate(_TAGGED.items())
    },
}


def labels_of(task, ids):
    return {item: TRUTH[task][item] for item in ids}


def begin_tasks(client, tasks, **settings):
    """Each campaign has its task's name, and is on the pool "tasks"."""
    client.create_pool("tasks", dim=DATA.vectors.shape[1], geometry="features")
    client.add_items("tasks", DATA.ids, DATA.vectors)
    for task in tasks:
        client.create_campaign(task, "tasks", task=task, **settings)


def label_display(client, task, size=20):
    display = client.select_display(task, size)
    assert (len(display.ids), display.failed) == (size, {})
    client.submit_labels(task, labels_of(task, display.ids))
    return display


def send_outputs(client, task, ids=DATA.ids[10:]):
    """A platform's predictions, scores and regions."""
    rng = np.random.default_rng(0)
    if task == "number":
        values, deviations = labels_of(task, ids).values(), rng.uniform(1, 9, len(ids))
        client.submit_predictions(task, ids, labels=values, deviations=deviations)
    else:
        classes, chances = (
            list("012") if task == "class" else TAGS,
            rng.dirichlet([1] * 3, len(ids)),
        )
        client.submit_predictions(task, ids, classes=classes, probabilities=chances)
    client.submit_scores(task, ids, rng.normal(size=len(ids)))
    if task == "regions":
        found = {
            item: [(name, rng.random()) for name, count in counts.items() for _ in range(count)]
            for item, counts in labels_of(task, ids).items()
        }
        client.submit_regions(task, found)
