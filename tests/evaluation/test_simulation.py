import warnings
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import pickwise_client
from pickwise.errors import InvalidError
from pickwise.evaluation import simulate, trial
from pickwise.evaluation.dataset import Dataset
from pickwise.evaluation.recipes import resolve
from pickwise.evaluation.splits import splits
from pickwise.selection.strategy import Prior, Strategy, TermChoice
from pickwise.tasks.classes.strategies import AUTO, STRATEGIES
from pickwise.terms import Family, Scale, Term
from pickwise.terms.registry import Registry
from support.pools import Data, begin, blobs, label_rounds

DATA = blobs((120, 80, 40), spread=1.0)
X, Y = DATA.vectors, np.array(list(DATA.truth.values()))
POOL, TEST = (X[::2], Y[::2]), (X[1::2], Y[1::2])
SHORT = {"seeds": 2, "displays": 3, "size": 8}


def picks(comparison, strategy, run=0):
    return np.concatenate(comparison.runs[strategy][run].picks)


def test_a_run_picks_and_scores_as_a_client_of_the_service_would(client):
    comparison = simulate(*POOL, "auto", test=TEST, **SHORT | {"seeds": [7]})
    order = np.random.default_rng(7).permutation(120)
    pool = Data.of(POOL[0][order], POOL[1][order], prefix="")
    begin(client, pool, seed=7)
    displays = label_rounds(client, pool, 3, size=8)

    (run,) = comparison.runs["auto"]
    assert [p.tolist() for p in run.picks] == [
        order[list(map(int, d.ids))].tolist() for d in displays
    ]
    assert run.weights == [dict(display.weights) for display in displays]
    predicted = client.predict("c", vectors=TEST[0], by_frequency=False).labels
    assert run.curves["accuracy"][-1] == metrics.accuracy_score(TEST[1], predicted)
    assert np.array_equal(
        comparison.confusion_matrix("auto"), metrics.confusion_matrix(TEST[1], predicted)
    )


def test_the_fixed_classifier_is_a_logistic_regression_on_the_picks():
    comparison = simulate(
        *POOL,
        "random",
        test=TEST,
        geometry="features",
        classifier="logistic",
        full_supervision=True,
        **SHORT | {"size": 15},
    )
    scaler = StandardScaler().fit(POOL[0])
    pool, test = (scaler.transform(x) / np.sqrt(8) for x in (POOL[0], TEST[0]))

    def auc(rows):
        model = LogisticRegression(alpha=0.01, class_weight="balanced", max_iter=200)
        probabilities = model.fit(pool[rows], POOL[1][rows]).predict_proba(test)
        return metrics.roc_auc_score(TEST[1], probabilities, multi_class="ovr")

    expected = [[auc(picks(comparison, "random", run)[:n]) for n in (15, 30, 45)] for run in (0, 1)]
    assert comparison.curve("random", "auc").samples == pytest.approx(np.array(expected), abs=1e-3)
    assert comparison.full_supervision("auc").mean == pytest.approx(auc(slice(None)), abs=1e-3)
    area = metrics.auc(np.log2([15, 30, 45]), np.mean(expected, axis=0)) / np.log2(3)
    assert comparison.area("random", "auc", log=True).mean == pytest.approx(area, abs=1e-3)


def test_a_seed_repeats_exactly_whatever_else_is_compared():
    alone = simulate(X, Y, "auto", **SHORT)
    among = simulate(X, Y, "maxmin,auto", **SHORT | {"seeds": [1]})
    assert np.array_equal(picks(alone, "auto", 1), picks(among, "auto"))
    assert alone.runs["auto"][1].curves == among.runs["auto"][0].curves
    assert not np.array_equal(picks(alone, "auto", 0), picks(alone, "auto", 1))


def test_every_named_strategy_runs_and_never_picks_a_test_item_or_one_item_twice():
    comparison = simulate(X, Y, STRATEGIES, **SHORT | {"seeds": 1})
    (split,) = splits(Dataset.of(X, Y, None, {}), comparison.plan, 0)
    for name in STRATEGIES:
        assert len(set(picks(comparison, name)) - set(split.test)) == 24
        assert not any(comparison.runs[name][0].failed)


def test_a_holdout_keeps_each_class_on_both_sides():
    labels = ["a"] * 40 + ["b"] * 8 + ["pair"] * 2 + ["single"]
    data = Dataset.of(X[:51], labels, None, {})
    (split,) = splits(data, simulate(X[:51], labels, "random", holdout=0.1, **SHORT).plan, 0)
    assert np.bincount(data.truth[split.test], minlength=4).tolist() == [4, 1, 1, 0]
    assert sorted([*split.pool, *split.test]) == list(range(51))


def test_cross_validation_tests_each_item_once_and_counts_a_seed_as_one_measurement():
    comparison = simulate(X, Y, "random", folds=3, classifier="logistic", **SHORT)
    folds = splits(Dataset.of(X, Y, None, {}), comparison.plan, 0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(240))
    assert all(sorted([*fold.pool, *fold.test]) == list(range(240)) for fold in folds)
    assert comparison.confusion_matrix("random").sum(axis=1).tolist() == [240, 160, 80]
    curves = np.array([run.curves["auc"] for run in comparison.runs["random"]])
    assert comparison.curve("random", "auc").samples == pytest.approx(
        curves.reshape(2, 3, 3).mean(axis=1)
    )


def test_a_pool_that_runs_out_ends_the_curves_at_one_point_in_every_fold():
    comparison = simulate(X[::6], Y[::6], "auto", folds=3, seeds=1, displays=10**9, size=10)
    assert [run.labels for run in comparison.runs["auto"]] == [[10, 20, 26]] * 3


def test_the_last_display_is_always_scored():
    comparison = simulate(X, Y, "random", seeds=1, displays=5, size=4, score_every=2)
    assert comparison.labels.tolist() == [8, 16, 20]
    assert len(comparison.runs["random"][0].picks) == 5


@pytest.fixture
def submissions(monkeypatch):
    calls, submit = [], trial.submit_labels

    def watched(campaign, answers):
        calls.append({answer.id: answer.label for answer in answers})
        submit(campaign, answers)

    monkeypatch.setattr(trial, "submit_labels", watched)
    return calls


def test_a_noisy_oracle_makes_the_same_mistakes_for_every_strategy(submissions):
    options = {"seeds": 1, "displays": 1, "size": 120, "wrong_labels": 0.1}
    comparison = simulate(*POOL, "random,maxmin", test=TEST, **options)
    first, second = submissions
    assert first == second
    assert sum(POOL[1][picks(comparison, "random")] != list(first.values())) == 12
    assert comparison.confusion_matrix("random").sum(axis=1).tolist() == [60, 40, 20]


def test_the_fixed_classifier_learns_from_the_wrong_labels_too():
    apart = blobs((40, 40), spread=0.1)
    labels = list(apart.truth.values())
    lies = simulate(apart.vectors, labels, "random", wrong_labels=1, classifier="logistic", **SHORT)
    assert lies.curve("random")[-1].mean == 0


def test_labels_can_arrive_one_at_a_time(submissions):
    simulate(X, Y, "auto", one_at_a_time=True, **SHORT | {"seeds": 1})
    assert [len(call) for call in submissions] == [1] * 24


def test_only_a_learning_strategy_moves_its_weights_from_the_priors():
    comparison = simulate(X, Y, "auto,auto-frozen", **SHORT | {"seeds": 1})
    assert set(comparison.runs["auto"][0].factors[-1].values()) - {1}
    assert not set(comparison.runs["auto-frozen"][0].factors[-1].values()) - {1}


class Peek(Term):
    name, family, scale = "peek", Family.SPATIAL, Scale.USABILITY
    at: str = "0"

    def attributes(self):
        return ("hint",)

    def score(self, items, context):
        return items.attribute("hint") == self.at


class Early(Term):
    name, family = "early", Family.STRUCTURAL

    def score(self, items, context):
        return -items.rows


def test_a_strategy_can_be_text_the_clients_object_or_the_engines():
    theirs = pickwise_client.TermChoice("peek", pickwise_client.Prior(2), {"at": 2})
    ours = TermChoice("peek", Prior(2), {"at": "2"})
    strategies = {
        "text": "peek@2:at=2",
        "client": pickwise_client.Strategy([theirs], "frozen", "top", diversity=0),
        "engine": Strategy((ours,), "frozen", "top", Prior(0)),
    }
    comparison = simulate(X, Y, strategies, plugins=[Peek], attributes={"hint": Y}, **SHORT)
    assert all(strategy == strategies["engine"] for strategy in comparison.strategies.values())
    assert all(set(Y[picks(comparison, name)]) == {"2"} for name in strategies)
    assert comparison.weights("text")["peek"].mean.tolist() == [2, 2, 2]


def test_a_file_sorted_by_class_tells_a_term_nothing():
    comparison = simulate(X, Y, "early", plugins=[Early], **SHORT)
    assert set(Y[picks(comparison, "early")]) == {"0", "1", "2"}


def test_plugins_are_compared_by_default_and_one_that_fails_or_is_left_out_draws_a_warning():
    class Broken(Early):
        name = "broken"

        def score(self, items, context):
            return 1 / 0

    with pytest.warns(UserWarning, match="term 'broken' failed"):
        assert list(simulate(X, Y, plugins=[Broken], **SHORT).runs) == [
            "auto",
            "auto+broken",
            "random",
        ]
    with pytest.warns(UserWarning, match="no strategy uses term 'early'"):
        simulate(X, Y, "random", plugins=[Early], **SHORT)


def test_a_subclass_changes_a_parameter_and_annotations_may_name_what_is_not_imported():
    class PeekAtTwo(Peek):
        name, at = "two", "2"
        model: ClassVar[NotImported | None] = None  # noqa: F821

    class First:
        def __init__(self, pool: NotImported, seed):  # noqa: F821
            self.rows = iter(range(len(pool.raw)))

        def select(self, size):
            return [next(self.rows) for _ in range(size)]

        def teach(self, rows, labels):
            pass

    found = simulate(X, Y, ["two", First], plugins=[PeekAtTwo], attributes={"hint": Y}, **SHORT)
    assert set(Y[picks(found, "two")]) == {"2"} != set(Y[picks(found, "First")])


@pytest.mark.parametrize(("kind", "test_kind"), [(bool, bool), (float, int)])
def test_the_judge_is_given_booleans_and_whole_numbers_as_they_are(kind, test_kind):
    judge, is_two = LogisticRegression(class_weight={False: 1e-9, True: 1}), Y == "2"
    test = X, is_two.astype(test_kind)
    options = SHORT | {"classifier": judge, "start_per_class": 2, "test": test}
    found = simulate(X, is_two.astype(kind), "random", **options)
    assert found.confusion_matrix("random")[:, 0].sum() == 0


def test_a_recipe_adds_terms_and_changes_only_what_it_names():
    text = "auto+knn-entropy@.5:k=3+margin@0+balance+diversity@2"
    (strategy,) = resolve(text, Registry()).values()
    changes = {"knn-entropy": Prior(0.5), "margin": Prior(0), "diversity": Prior(2)}
    assert strategy.priors == {"balance": Prior()} | AUTO.priors | changes
    assert strategy.terms[-1].parameters == {"k": "3"}
    assert (strategy.policy, strategy.draw) == (AUTO.policy, AUTO.draw)


@pytest.mark.parametrize(
    ("recipe", "draw", "policy"),
    [
        ("auto+policy=q-discrete", "coverage", "q-discrete"),
        ("auto+draw=top", "top", "frozen"),
        ("rl-discrete+draw=sample", "sample", "q-discrete"),
        ("margin+policy=gradient+draw=coverage", "coverage", "gradient"),
    ],
)
def test_a_recipe_names_a_draw_or_a_policy_and_freezes_one_that_could_not_learn(
    recipe, draw, policy
):
    (strategy,) = resolve(recipe, Registry()).values()
    assert (strategy.draw, strategy.policy) == (draw, policy)


@pytest.mark.parametrize("classifier", ["service", "logistic"])
def test_a_run_that_has_seen_one_class_scores_as_chance(classifier):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        comparison = simulate(X, Y, "auto", seeds=1, displays=1, size=1, classifier=classifier)
    assert comparison.runs["auto"][0].curves["balanced_accuracy"] == [pytest.approx(1 / 3)]
    assert comparison.area("auto", "auc").mean == 0.5
    assert not caught


NAN = np.where(np.arange(240)[:, None] == 5, np.nan, X)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"strategies": "autto"}, "unknown strategy 'autto'; known: 'auto', .*'maxmin'"),
        ({"strategies": "auto+margn"}, "unknown term 'margn'; known: .*'margin'"),
        ({"strategies": "auto+margin@x"}, r"NAME\[@WEIGHT\]"),
        ({"strategies": "auto+knn-entropy:j=1"}, "no parameter 'j'; it has: 'k'"),
        ({"strategies": "auto+draw=tops"}, "unknown draw 'tops'; known: .*'top'"),
        ({"strategies": "auto+policy=cold"}, "unknown policy 'cold'; known: .*'frozen'"),
        ({"strategies": "auto+draw=top+policy=gradient"}, "learns from draw 'coverage'"),
        ({"strategies": ""}, "at least one strategy"),
        ({"strategies": [AUTO]}, "needs a name"),
        ({"vectors": NAN}, "position 5 holds NaN"),
        ({"vectors": X[:, 0]}, "a row for each label"),
        ({"vectors": [["a"]] * 240}, "matrix of numbers"),
        ({"labels": Y[1:]}, r"\(240, 8\) and \(239,\)"),
        ({"labels": [*Y[1:], None]}, "position 239 is missing"),
        ({"labels": pd.array([*Y[1:], None], "string")}, "position 239 is missing"),
        ({"strategies": {"old": lambda X, size: X[:size]}}, "takes .pool, seed."),
        ({"plugins": "module:Class"}, "must be a list"),
        ({"labels": ["a"] * 240}, "needs two classes"),
        ({"labels": np.arange(240) / 7, "task": "class"}, "240 classes in 240 items"),
        ({"test": (X[:, :3], Y)}, "dimension 3"),
        ({"test": (X, Y.astype(float) + 10)}, "share no class"),
        ({"test": TEST, "folds": 3}, "only one of"),
        ({"attributes": {"x": [1]}}, "attribute 'x'"),
        ({"holdout": 25}, "holdout must be a share"),
        ({"folds": 1}, "folds must be from 2"),
        ({"seeds": 0}, "seeds"),
        ({"seeds": [1, 1]}, "distinct"),
        ({"size": 0}, "size must be at least 1"),
        ({"displays": 0}, "displays must be at least 1"),
        ({"pool_share": 0}, "pool_share"),
        ({"wrong_labels": 10}, "wrong_labels"),
        ({"term_seconds": 0}, "a term's time"),
        ({"classifier": "svm"}, "known: 'service', 'logistic'"),
        ({"geometry": "flat"}, "geometry must be"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, message):
    with pytest.raises(InvalidError, match=message):
        simulate(**{"vectors": X, "labels": Y} | change)
