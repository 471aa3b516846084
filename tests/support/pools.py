"""Made-up pools whose right answers are known, and an oracle for them."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Data:
    ids: list[str]
    vectors: np.ndarray
    truth: dict[str, str]

    @classmethod
    def of(cls, vectors, labels, prefix="i"):
        ids = [f"{prefix}{row}" for row in range(len(vectors))]
        return cls(ids, np.asarray(vectors, "f4"), dict(zip(ids, map(str, labels), strict=True)))

    def vectors_of(self, ids):
        row = {item: index for index, item in enumerate(self.ids)}
        return self.vectors[[row[item] for item in ids]]

    def labels_of(self, ids):
        return {item: self.truth[item] for item in ids}

    def first(self, label, count=1):
        return [item for item in self.ids if self.truth[item] == label][:count]


def blobs(sizes=(100, 100, 100), dim=8, spread=0.3, seed=0, prefix="i"):
    """Classes "0", "1", ... one after another, each a Gaussian around its own centre."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = rng.standard_normal((len(sizes), dim))
    return Data.of(
        centres[labels] + spread * rng.standard_normal((len(labels), dim)), labels, prefix
    )


def begin(client, data, name="c", geometry="embedding", attributes=None, **settings):
    """Uploads `data` as a pool, and starts a campaign of the same name on it."""
    client.create_pool(name, dim=data.vectors.shape[1], geometry=geometry)
    client.add_items(name, data.ids, data.vectors, attributes)
    client.create_campaign(name, pool=name, **settings)


def label_rounds(client, data, rounds, size=10, name="c"):
    """Returns the displays."""
    displays = []
    for _ in range(rounds):
        displays.append(client.select_display(name, size=size))
        client.submit_labels(name, data.labels_of(displays[-1].ids))
    return displays


def accuracy(client, data, name="c"):
    predicted = client.predict(name, vectors=data.vectors).labels
    return float(np.mean(np.array(predicted) == np.array(list(data.truth.values()))))
