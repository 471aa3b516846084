"""What the class task's head and classifier make of class vectors."""

import numpy as np
import pytest

from pickwise.arrays import unit
from pickwise.models import fitting, forms, ridge, self_training
from pickwise_client import REJECT
from support.pools import Data, accuracy, begin, label_rounds

DIM = 48


def topics(sizes, spread=1.2, gap=0.0):
    """A pool, and a rough vector for each class. With a `gap`, as between texts and images."""
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    centres = rng.standard_normal((len(sizes), DIM))
    items = unit(centres[labels] + spread * rng.standard_normal((len(labels), DIM)))
    names = unit(centres + 0.5 * rng.standard_normal(centres.shape))
    items, names = (np.pad(side, ((0, 0), (0, 2))) for side in (items, names))
    items[:, -1], names[:, -2] = gap, 2 * gap
    return Data.of(items, labels), {str(k): name for k, name in enumerate(names)}


DATA, NAMES = topics([40] * 20)
SHUFFLED = {str((int(name) + 1) % len(NAMES)): vector for name, vector in NAMES.items()}


def some_labels(each, data=DATA):
    classes = sorted(set(data.truth.values()))
    return data.labels_of([item for name in classes for item in data.first(name, each)])


@pytest.mark.parametrize(("gap", "length"), [(0, 1), (0, 0.1), (1.5, 1), (1.5, 20)])
@pytest.mark.parametrize("classes", [2, 10])
def test_vectors_alone_predict_across_a_gap_and_at_any_length(either, classes, gap, length):
    data, names = topics([60] * classes, gap=gap)
    begin(either, data, class_vectors={name: length * vector for name, vector in names.items()})
    assert accuracy(either, data) > 0.95


def test_one_long_vector_does_not_spoil_the_others(client):
    data, names = topics([60] * 5, spread=0.8, gap=1.5)
    begin(client, data, class_vectors=names | {"0": 100 * data.vectors[:60].mean(axis=0)})
    assert accuracy(client, data) > 0.95


def faint_names(noise):
    """As between images and texts: little of a name lies in the directions that items vary in."""
    data, names = topics([40] * 10, spread=0.8)
    rng = np.random.default_rng(1)
    vague = unit(np.array([*names.values()]) + noise * rng.standard_normal((10, DIM + 2)))
    apart = np.hstack([vague, 2 * unit(rng.standard_normal((10, 50)))])
    data = Data.of(np.pad(data.vectors, ((0, 0), (0, 50))), data.truth.values())
    return data, dict(zip(names, apart, strict=True))


def overconfidence(client, data):
    confidence = client.predict("c", data.ids).probabilities.max(axis=1).mean()
    return confidence - accuracy(client, data)


def test_faint_names_alone_are_confident_only_if_they_fit_the_pools_groups(client):
    data, apt = faint_names(0)
    begin(client, data, class_vectors=apt)
    assert abs(overconfidence(client, data)) < 0.15
    client.update_campaign("c", class_vectors=faint_names(1.5)[1])
    assert overconfidence(client, data) < 0.05


def test_labels_of_two_classes_do_not_vouch_for_the_names_of_the_others(client):
    (data, apt), (_, vague) = faint_names(0), faint_names(5)
    begin(client, data, class_vectors=vague | {name: apt[name] for name in "01"})
    client.submit_labels("c", data.labels_of(data.first("0", 6) + data.first("1", 6)))
    assert overconfidence(client, data) < 0.15
    found = client.diagnose("c").accuracy
    assert found.low <= accuracy(client, data) <= found.high


def test_rows_of_a_table_serve_as_class_vectors(client):
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], 100)
    centres = np.array([[1000, 0.1], [2000, 0.1], [1000, 0.5]])
    data = Data.of(centres[labels] + [100, 0.04] * rng.standard_normal((300, 2)), labels)
    begin(client, data, geometry="features", class_vectors=dict(zip("012", centres, strict=True)))
    assert accuracy(client, data) > 0.97


@pytest.mark.parametrize("gap", [0, 1.5])
def test_one_vector_finds_a_rare_class_before_and_after_other_labels(either, gap):
    data, names = topics([8, *[200] * 10], spread=0.8, gap=gap)
    begin(either, data, class_vectors={"0": names["0"]})

    def found():
        return {data.truth[item] for item in either.select_display("c", 4, wanted_class="0").ids}

    assert found() == {"0"}
    either.submit_labels("c", dict.fromkeys(data.ids[8::100], "other"))
    assert found() == {"0"}
    assert either.predict("c", data.ids[:8]).labels == ["0"] * 8


def test_the_first_display_asks_about_what_the_vectors_leave_open(client):
    data, names = topics([200] * 3, spread=0.5)
    between = (data.vectors[:20] + data.vectors[200:220]) / 2
    data = Data.of(np.vstack([data.vectors, between]), [*data.truth.values(), *["open"] * 20])
    begin(client, data, class_vectors=names, strategy="uncertainty")
    assert set(data.labels_of(client.select_display("c", 10).ids).values()) == {"open"}


def test_a_rehearsal_leaves_the_weight_of_doubt_alone(client):
    begin(client, DATA, class_vectors=NAMES)
    client.create_campaign("frozen", pool="c", class_vectors=NAMES, strategy="auto-frozen")
    learned, frozen = (client.select_display(name, 5).weights for name in ("c", "frozen"))
    assert learned["margin"] == pytest.approx(frozen["margin"])


def test_right_vectors_help_and_shuffled_ones_fade_after_a_label_for_each_class(client):
    data, names = topics([40] * 20, spread=1.6)
    shuffled = {str((int(name) + 1) % 20): vector for name, vector in names.items()}
    begin(client, data)
    client.submit_labels("c", some_labels(1, data))
    alone = accuracy(client, data)
    client.update_campaign("c", class_vectors=names)
    assert accuracy(client, data) > alone + 0.1
    client.submit_labels("c", some_labels(2, data))
    client.update_campaign("c", class_vectors={})
    alone = accuracy(client, data)
    client.update_campaign("c", class_vectors=shuffled)
    assert accuracy(client, data) > alone - 0.02


def test_two_swapped_vectors_fade_while_the_others_still_count(client):
    begin(client, DATA, class_vectors=NAMES | {"0": NAMES["1"], "1": NAMES["0"]})
    client.submit_labels("c", DATA.labels_of(DATA.first("0", 4) + DATA.first("1", 4)))
    client.submit_labels("c", DATA.labels_of([DATA.first(str(k))[0] for k in range(2, 10)]))
    right = np.equal(client.predict("c", DATA.ids).labels, list(DATA.truth.values()))
    assert right[:80].mean() > 0.8
    assert right[400:].mean() > 0.9  # these classes have no label


def test_classes_with_labels_with_vectors_and_rejects_keep_their_columns(either):
    data, names = topics([50] * 5, spread=0.5)
    begin(either, data, class_vectors={name: names[name] for name in "013"})
    labels = data.labels_of(data.first("1", 5) + data.first("2", 5))
    either.submit_labels("c", labels | dict.fromkeys(data.first("4", 5), REJECT))
    predicted = either.predict("c", data.ids[10::50])
    assert list(predicted.classes) == ["0", "1", "2", "3"]
    assert predicted.labels[:4] == ["0", "1", "2", "3"]
    assert list(predicted.rejected) == [False] * 4 + [True]
    for name in "0123":
        wanted = either.select_display("c", 3, wanted_class=name).ids
        assert set(data.labels_of(wanted).values()) == {name}
    assert [score.name for score in either.diagnose("c").class_scores] == ["1", "2"]
    assert not either.review_labels("c").suspects


@pytest.mark.parametrize("vectors", [NAMES, SHUFFLED], ids=["right", "shuffled"])
def test_the_accuracy_is_estimated_from_the_labels_alone_and_holds(client, vectors):
    begin(client, DATA, class_vectors=vectors)
    assert client.diagnose("c").accuracy is None
    label_rounds(client, DATA, rounds=2, size=20)
    found = client.diagnose("c").accuracy
    assert found.sample_size == 40
    assert found.low <= accuracy(client, DATA) <= found.high


def test_more_vectors_than_the_support_holds_still_predict(client, monkeypatch):
    for module in (fitting, forms, ridge, self_training):
        monkeypatch.setattr(module, "MOST_SUPPORT", 30)
    begin(client, DATA, class_vectors=NAMES)
    client.submit_labels("c", {item: DATA.truth[item] for item in DATA.ids[:400:10]})
    assert accuracy(client, DATA) > 0.9


def test_a_table_whose_class_is_a_band_in_one_of_many_features_is_learned(client):
    """A kernel on all twelve features at once blurs the band."""
    rows = np.random.default_rng(0).standard_normal((1500, 12))
    data = Data.of(rows, np.abs(rows[:, 0] - 0.3) < 0.5)
    begin(client, data, geometry="features")
    client.submit_labels("c", data.labels_of(data.ids[:300]))
    assert accuracy(client, data) > 0.85
