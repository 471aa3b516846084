import math

import numpy as np
import pytest

from pickwise.terms import Feedback, Learned, Progress
from pickwise.terms.registry import Registry
from pickwise_plugins.policies import gradient

POLICIES = {name: found.plugin for name, found in Registry().policies.items()}
WEIGHTS = ["representativity", "ambiguity", "diversity"]


def step(policy, learned, labels, reward, seed=0):
    progress = Progress(WEIGHTS, labels, 10, lambda: reward)
    return POLICIES[policy].before_display(learned, progress, np.random.default_rng(seed))


def test_the_papers_policies_have_7_and_27_actions():
    discrete, continuous = (
        set(POLICIES[name].actions(3)) for name in ("q-discrete", "q-continuous")
    )
    assert len(discrete) == 7
    assert (0, 0, 0) not in discrete
    assert len(continuous) == 27
    assert {factor for action in continuous for factor in action} == {0.95, 1, 1 / 0.95}


def test_q_learning_follows_equation_6():
    learned = Learned(memory={"q": [0.2, 0.5, 0.1, 0, 0, 0, 0], "round": [30, 0, 10]})
    after = step("q-discrete", learned, labels=20, reward=0.8)
    # 0.2 + 0.1 * (0.8 + 0.9 * 0.5 - 0.2)
    assert after.memory["q"] == pytest.approx([0.305, 0.5, 0.1, 0, 0, 0, 0])
    assert after.factors == {"representativity": 0, "ambiguity": 1, "diversity": 0}


def test_q_learning_waits_for_a_full_round_of_labels():
    learned = step("q-continuous", Learned(), labels=10, reward=None)
    assert step("q-continuous", learned, labels=19, reward=1) is learned


@pytest.mark.parametrize("round_number", [1, 2])
def test_q_learning_explores_with_probability_exp_minus_t(round_number):
    learned = Learned(memory={"q": [9.0] + [0.0] * 26, "round": [round_number - 1, 0, 0]})
    chosen = [
        step("q-continuous", learned, 10, 0.5, seed).memory["round"][1] for seed in range(1500)
    ]
    assert np.mean(np.array(chosen) > 0) == pytest.approx(
        math.exp(-round_number) * 26 / 27, abs=0.03
    )


def feedback(count):
    """Picks earn more when `good` is raised and `bad` is lowered; `idle` does nothing."""
    rng = np.random.default_rng(0)
    return [
        Feedback(
            {"good": good, "bad": bad, "idle": idle}, math.exp(good - bad + rng.normal()), 0.5, 3
        )
        for good, bad, idle in rng.choice([-1.0, 1.0], (count, 3))
    ]


def test_the_gradient_policy_promotes_and_demotes_within_its_bounds():
    factors = POLICIES["gradient"].after_labels(Learned(), feedback(2000)).factors
    assert math.exp(gradient.HIGHEST - 0.2) < factors["good"] <= math.exp(gradient.HIGHEST)
    assert math.exp(gradient.LOWEST) <= factors["bad"] < math.exp(gradient.LOWEST + 0.2)
    assert 1 / 3 < factors["idle"] < 3


@pytest.mark.parametrize("classes, moves_far", [(3, False), (0, True)])
def test_steps_without_a_trend_are_short_except_in_a_rehearsal(classes, moves_far):
    rng, names = np.random.default_rng(0), list("abcdefghijklmnop")
    labels = [
        Feedback(dict(zip(names, signs, strict=True)), rng.exponential(), None, classes)
        for signs in rng.choice([-1.0, 1.0], (200, len(names)))
    ]
    factors = POLICIES["gradient"].after_labels(Learned(), labels).factors
    assert (np.median(np.abs(np.log([*factors.values()]))) > math.log(1.25)) == moves_far


def test_labels_teach_the_same_one_at_a_time_as_together():
    learned, labels = Learned(), feedback(100)
    for one in labels:
        learned = POLICIES["gradient"].after_labels(learned, [one])
    assert learned.factors == pytest.approx(
        POLICIES["gradient"].after_labels(Learned(), labels).factors
    )


def test_a_label_that_is_probably_wrong_earns_less_than_a_hard_one():
    wrong, hard, easy = (gradient.reward(Feedback({}, 1.0, p, 10)) for p in (0.001, 0.3, 0.9))
    assert hard > easy > wrong
