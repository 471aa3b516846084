"""Items whose id, text and vector follow from a number, so that any can be checked or sought."""

import numpy as np

DIM = 64


def ids(numbers):
    return [f"photo-{number:07}.jpg" for number in numbers]


def texts(numbers):
    return [f"taken at house {number:07}" for number in numbers]


def vectors(numbers, version=0):
    """Odd and even numbers lie apart."""
    numbers = np.asarray(numbers)[:, None]
    noise = np.sin((numbers + 1) * (np.arange(DIM) + 1.5) ** 1.7 + 100 * version)
    return (noise + numbers % 2).astype("f4")


def number(item):
    return int(item[6:13])


def labels(items):
    return {item: ("even", "odd")[number(item) % 2] for item in items}


def add(client, numbers, version=0):
    attributes = {"text": texts(numbers), "n": list(numbers)}
    return client.add_items("p", ids(numbers), vectors(numbers, version), attributes, replace=True)


def begin(client, numbers, **settings):
    client.create_pool("p", dim=DIM, model="a-model")
    add(client, numbers)
    client.create_campaign("c", "p", **settings)


def assert_whole(client, numbers, version=0):
    items = client.get_items("p", ids(numbers), with_vectors=True)
    assert items.attributes == {"text": texts(numbers), "n": list(numbers)}
    assert np.array_equal(items.vectors, vectors(numbers, version))


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
