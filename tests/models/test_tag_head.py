import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from pickwise.models import descent
from pickwise.models.tag_head import fit_tag_head

VECTORS = np.random.default_rng(0).standard_normal((600, 20)).astype("f4") / 20**0.5
PRESENT = VECTORS[:, :8] > 0.15
NAMES = list("abcdefgh")


def fit(present, names=NAMES, previous=None):
    return fit_tag_head(VECTORS[: len(present)], csr_array(present, dtype="f4"), names, previous)


def test_corrected_labels_buy_as_many_steps_as_new_ones(monkeypatch):
    before = fit(PRESENT[:, ::-1])
    monkeypatch.setattr(descent, "_FEWEST_PRODUCTS", 0)
    weights = fit(PRESENT, previous=before).weights
    said = expit(VECTORS @ weights[:, :-1].T + weights[:, -1]) > 0.5
    assert np.mean(said == PRESENT) > 0.97


def test_a_label_counts_as_changed_by_the_names_of_its_tags():
    before = fit(np.array([[1, 0], [1, 1], [0, 0], [0, 1], [1, 0]]), ["b", "c"])
    # Of {b}, {b, c}, {}, {c} and {b}, the second loses c and the third gains a. A sixth is new.
    now = csr_array([[0, 1, 0], [0, 1, 0], [1, 0, 0], [0, 0, 1], [0, 1, 0], [0, 0, 0]])
    assert before.count_changed(now, ["a", "b", "c"]) == 3
