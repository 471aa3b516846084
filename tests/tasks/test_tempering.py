"""Classes that have only vectors keep the classifier from being sure."""

import numpy as np
import pytest

from support.pools import begin, blobs


@pytest.mark.parametrize("by_frequency", [True, False])
def test_doubt_about_untested_classes_flattens_the_probabilities(client, monkeypatch, by_frequency):
    data = blobs([40] * 8, dim=32)
    names = np.random.default_rng(1).normal(size=(8, 32))  # which say nothing of their classes
    names[:2] = data.vectors[[0, 40]]
    begin(client, data, class_vectors={str(k): name for k, name in enumerate(names)})
    client.submit_labels("c", data.labels_of(data.ids[:80:2]))
    found = client.predict("c", data.ids[80:], by_frequency=by_frequency)
    monkeypatch.setattr("pickwise.models.calibration._UNTESTED_POWER", 0.2)
    doubting = client.predict("c", data.ids[80:], by_frequency=by_frequency)
    assert doubting.labels == found.labels
    assert doubting.probabilities.max(axis=1).mean() < found.probabilities.max(axis=1).mean() - 0.2
