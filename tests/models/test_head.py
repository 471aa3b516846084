import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from pickwise.models import descent, head
from support.pools import blobs


def training(sizes):
    vectors = blobs(sizes, dim=20, spread=2).vectors
    labels = np.repeat(np.arange(len(sizes)), sizes)
    names = [str(label) for label in range(len(sizes))]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), labels, names


def probabilities(fitted, vectors):
    return softmax(vectors @ fitted.weights[:, :-1].T + fitted.weights[:, -1], axis=1)


@pytest.mark.parametrize("sizes", [(60, 10), (50, 30, 5, 40), (6000, 3000, 100)])
def test_the_head_is_scikit_learns_balanced_logistic_regression(sizes):
    vectors, labels, names = training(sizes)
    reference = LogisticRegression(
        alpha=head.PENALTY, class_weight="balanced", tol=1e-8, max_iter=999
    )
    expected = reference.fit(vectors.astype("f8"), labels).predict_proba(vectors)
    assert (
        np.abs(probabilities(head.fit_head(vectors, labels, names), vectors) - expected).mean()
        < 0.005
    )


def test_a_warm_start_takes_fewer_steps_and_keeps_classes_by_name():
    vectors, labels, names = training((200, 200, 200))
    cold, warm = [], []
    first = head.fit_head(vectors, labels, names, check_cancelled=lambda: cold.append(1))
    second = head.fit_head(vectors, 2 - labels, names[::-1], first, lambda: warm.append(1))
    assert len(warm) < len(cold) / 3
    assert second.weights[::-1] == pytest.approx(first.weights, abs=0.05)


def test_refits_of_one_step_each_keep_up_with_the_labels(monkeypatch):
    vectors, labels, names = training([30] * 40)
    order = np.random.default_rng(0).permutation(len(labels))
    vectors, labels = vectors[order], labels[order]
    fitted = stale = head.fit_head(vectors[:600], labels[:600], names)
    wanted = probabilities(head.fit_head(vectors, labels, names), vectors)
    monkeypatch.setattr(descent, "_MOST_PRODUCTS", 0)
    for count in range(620, 1201, 20):
        fitted = head.fit_head(vectors[:count], labels[:count], names, fitted)
    kept_up, behind = (np.abs(probabilities(h, vectors) - wanted).sum() for h in (fitted, stale))
    assert kept_up < behind / 2


def test_corrected_labels_buy_as_many_steps_as_new_ones(monkeypatch):
    vectors, labels, names = training([30] * 40)
    wrong = np.where(labels < 10, 9 - labels, labels)
    before, wanted = (head.fit_head(vectors, given, names) for given in (wrong, labels))
    monkeypatch.setattr(descent, "_FEWEST_PRODUCTS", 0)
    after = head.fit_head(vectors, labels, names, before)
    assert np.abs(probabilities(after, vectors) - probabilities(wanted, vectors)).max() < 0.1


def test_a_first_fit_on_the_least_budget_is_confident_of_plain_classes(monkeypatch):
    vectors = blobs([20] * 200, dim=64, spread=0.3).vectors
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    labels = np.arange(4000) // 20
    monkeypatch.setattr(descent, "_MOST_PRODUCTS", 0)
    fitted = head.fit_head(vectors, labels, list(map(str, range(200))))
    assert probabilities(fitted, vectors)[np.arange(4000), labels].mean() > 0.9
