import csv
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright
from scipy import stats

from pickwise.cli.main import main
from pickwise.evaluation import as_html, as_text, simulate
from pickwise.terms import Family, Scale, Term
from support.docs import ROOT, code_blocks
from support.pools import blobs

MANUAL = "docs/simulation.md"
DATA = blobs((80, 50, 30), spread=1.2)
X, Y = DATA.vectors, np.array(list(DATA.truth.values()))
SHORT = ("--seeds", "2", "--displays", "3", "--size", "6", "--classifier", "logistic")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    np.savez("data.npz", X=X, y=Y)


def run(*arguments, status=0):
    result = CliRunner().invoke(main, ["simulate", *SHORT, *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def as_json(*arguments):
    run(*arguments, "--json", "out.json")
    return json.loads(Path("out.json").read_text())


def write_table(name, rows=slice(None), order=range(8), labels=Y):
    with Path(name).open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "label", *(f"band{column}" for column in order)])
        for row in np.arange(len(X))[rows]:
            table.writerow([DATA.ids[row], labels[row], *X[row, list(order)]])


def test_the_table_and_the_json_hold_what_the_function_finds():
    result = run("data.npz", "--strategies", "random, auto", "--json", "out.json")
    found = simulate(X, Y, "random,auto", seeds=2, displays=3, size=6, classifier="logistic")
    assert result.stdout == as_text(found) + "\n"
    assert "12/12" in result.stderr

    document = json.loads(Path("out.json").read_text())
    auto = document["strategies"]["auto"]
    assert (document["version"], document["labels"]) == (1, [6, 12, 18])
    finals = [run["curves"]["auc"][-1] for run in auto["runs"]]
    assert auto["scores"]["auc"]["mean"] == pytest.approx(np.mean(finals))
    assert auto["scores"]["auc"]["error"] == pytest.approx(stats.sem(finals))
    assert auto["confusion"]["2"]["2"] == found.confusion_matrix("auto")[2, 2]
    row = next(line for line in result.stdout.splitlines() if line.startswith("auto"))
    assert (
        f"{100 * np.mean(finals):.1f} ± {100 * stats.t.ppf(0.975, 1) * stats.sem(finals):.1f}"
        in row
    )


def test_one_seed_gives_no_interval_and_no_verdict():
    result = run("data.npz", "--seeds", "1", "--json", "out.json", "--report", "out.html")
    assert "±" not in result.stdout
    assert "one seed cannot tell" in result.stdout
    assert json.loads(Path("out.json").read_text())["strategies"]["auto"]["gain"]["error"] is None
    assert "nan" not in Path("out.html").read_text("utf-8").replace("Pickwise", "")


class Blinkered(Term):
    name, family, scale = "blinkered", Family.STRUCTURAL, Scale.LOG

    def score(self, items, context):
        return -items.squared_distances(context.centroids[:1])[:, 0]


def test_a_verdict_tells_a_real_difference_from_none():
    apart = blobs((40,) * 4, spread=0.2)
    strategies = {"random": "random", "again": "random", "bad": "blinkered", "good": "maxmin"}
    options = {"displays": 2, "size": 3, "classifier": "logistic", "plugins": [Blinkered]}
    found = simulate(apart.vectors, list(apart.truth.values()), strategies, **options)
    lines = as_text(found).splitlines()
    assert [line.split()[0] for line in lines[3:7]] == ["good", "random", "again", "bad"]
    pairs = {tuple(line.split()[:2]): " ".join(line.split()[2:]) for line in lines[11:17]}
    assert pairs.pop(("random", "again")) == "+0.0 ± 0.0 no clear difference"
    assert len(pairs) == 5
    assert all(words.endswith("better") for words in pairs.values())
    assert lines[-1].startswith("Winner: good")


OUTSIDE = """
from sklearn.neighbors import KNeighborsClassifier

judge = KNeighborsClassifier(1)

class Backwards:
    def __init__(self, pool, seed):
        self.free = list(range(len(pool.raw)))

    def select(self, size):
        return self.free[-size:]

    def teach(self, rows, labels):
        self.free = [row for row in self.free if row not in rows]
"""


def test_the_command_takes_a_selector_a_judge_and_starting_ids_from_this_folder():
    Path("outside.py").write_text(OUTSIDE)
    Path("known.txt").write_text(f"{DATA.ids[3]}\r\n{DATA.ids[100]}\r\n\r\n")
    write_table("data.csv", labels=np.where(np.arange(160) < 2, "", Y))
    options = "--strategies=random,outside:Backwards", "--classifier=outside:judge"
    document = as_json("data.csv", *options, "--start-ids=known.txt")
    assert document["plan"]["classifier"] == "KNeighborsClassifier(n_neighbors=1)"
    assert document["labels"] == [2, 8, 14, 20]
    for name in ("random", "outside:Backwards"):
        start = document["strategies"][name]["runs"][1]["start"]
        assert set(start) == {DATA.ids[3], DATA.ids[100]}


METHODS = """
from pickwise.terms import Draw, Policy

class Greedy(Draw):
    name = "greedy"

    def fill(self, slots, candidates, context):
        while (pick := slots.best(0)) is not None:
            slots.take(pick)

class Broken(Policy):
    name = "broken"

    def before_display(self, learned, progress, rng):
        raise ValueError("oops")
"""


def test_a_draw_and_a_policy_are_compared_by_naming_their_plugins_and_a_failure_is_reported():
    Path("methods.py").write_text(METHODS)
    plugins = "--plugin=methods:Greedy", "--plugin=methods:Broken"
    result = run("data.npz", *plugins, "--json=out.json", status=1)
    assert (
        "In auto+policy=broken, policy 'broken' failed and was left out of 6 of 6" in result.stdout
    )
    strategies = json.loads(Path("out.json").read_text())["strategies"]
    assert set(strategies) == {"auto", "auto+draw=greedy", "auto+policy=broken", "random"}
    assert strategies["auto+draw=greedy"]["definition"]["draw"] == "greedy"
    unused = run("data.npz", plugins[0], "--strategies=random").stderr
    assert "no strategy uses draw 'greedy'; add auto+draw=greedy" in unused


def test_a_term_that_never_scores_is_reported():
    warning = "In auto+travel, term 'travel' abstained from every display: needs attribute 'x'"
    assert warning in run("data.npz", "--strategies", "auto+travel").stdout
    assert "Warning" not in run("data.npz", "--strategies", "auto+entropy,rl-discrete").stdout


def test_a_files_own_test_set_is_used_unless_another_split_is_asked_for():
    np.savez("both.npz", X=X[::2], y=Y[::2], X_test=X[1::2], y_test=Y[1::2], geometry="features")
    own, folded = (as_json("both.npz", "--strategies=random", *o) for o in ([], ["--folds=4"]))
    assert (own["pool_size"], own["test_size"], own["plan"]["geometry"]) == (80, 80, "features")
    assert (folded["pool_size"], folded["test_size"]) == (60, 20)


def test_a_tables_unlabelled_rows_are_left_out_and_picks_are_ids():
    write_table("data.csv", labels=np.where(np.arange(160) % 2, "", Y))
    document = as_json("data.csv", "--strategies", "random")
    assert document["pool_size"] + document["test_size"] == 80
    assert set(np.ravel(document["strategies"]["random"]["runs"][0]["picks"])) < set(DATA.ids[::2])


def test_a_test_file_may_order_its_columns_differently():
    write_table("pool.csv", slice(0, None, 2))
    write_table("same.csv", slice(1, None, 2))
    write_table("reversed.csv", slice(1, None, 2), order=range(7, -1, -1))
    same, other = (
        as_json("pool.csv", "--strategies", "random", "--test", name)
        for name in ("same.csv", "reversed.csv")
    )
    assert same == other
    assert same["test_size"] == 80


def test_a_test_file_that_spells_a_class_differently_is_refused():
    write_table("pool.csv", labels=np.where(Y == "0", "cat", Y))
    write_table("test.csv", labels=np.where(Y == "0", "Cat", Y))
    assert "'cat' and 'Cat'" in run("pool.csv", "--test", "test.csv", status=1).stderr


def test_the_manuals_strategy_file_runs():
    Path("mine.json").write_text(code_blocks(MANUAL, "json")[0])
    mine = as_json("data.npz", "--strategies", "mine.json")["strategies"]["mine.json"]
    assert mine["definition"]["draw"] == "sample"
    assert mine["weights"]["distance"]["mean"][0] == 4
    assert mine["weights"]["distance"]["mean"][-1] < 2


def test_the_manuals_commands_run():
    make, *commands = map(shlex.split, "".join(code_blocks(MANUAL, "sh")).splitlines())
    exec(make[2], {})
    outputs = [run(*command[2:]).stdout for command in commands]
    for line in code_blocks(MANUAL, "text")[0].splitlines():
        assert not line.startswith("strategy") or line.split() in map(
            str.split, outputs[0].splitlines()
        )
    assert "20 of the labels given at the start" in outputs[1]
    assert "with SVC()" in outputs[2]


def test_the_manuals_recipes_run():
    table = (ROOT / MANUAL).read_text("utf-8").split("| Recipe |")[1].split("| `mine.json`")[0]
    cells = re.findall(r"^\| (`.*?`) \|", table, re.MULTILINE)
    recipes = ", ".join(cells).replace("`", "").split(", ")
    assert len(recipes) > 5
    document = as_json("data.npz", "--seeds=1", "--strategies", ",".join(recipes))
    assert sorted(document["ranking"]) == sorted(recipes)


def test_the_manuals_python_runs():
    diabetes, wine, digits = (
        exec(code, names := {}) or names["found"] for code in code_blocks(MANUAL, "python")
    )
    assert list(json.loads(Path("wine.json").read_text())["strategies"]) == wine.ranking.names
    assert diabetes.plan.task == "number"
    margin = digits.curve("Margin").mean
    assert margin[-1] > margin[0] + 0.1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data.npz --strategies autto", "unknown strategy 'autto'; known: 'auto', "),
        ("data.npz --strategies auto+margn", "unknown term 'margn'; known: 'ambiguity', "),
        ("data.npz --strategies gone.json", "cannot read a strategy from gone.json"),
        ("data.npz --strategies typo.json", 'no field named "term"'),
        ("data.npz --plugin nowhere:Term", "cannot load plugin nowhere:Term"),
        ("data.npz --report nowhere/out.html", "nowhere is not a writable folder"),
        ("data.npz --json data.npz", "would be overwritten"),
        ("data.npz --folds 3 --holdout 0.2", "only one of"),
        ("data.npz --start-ids typo.json", "names ids that no labelled item has"),
        ("data.npz --strategies nowhere:Mine", "cannot load nowhere:Mine"),
        ("bare.npy", "bare.npy has no labels"),
    ],
)
def test_a_mistake_is_named_before_any_run(arguments, message):
    np.save("bare.npy", X)
    Path("typo.json").write_text('{"term": []}')
    result = run(*arguments.split(), status=1)
    assert message in result.stderr
    assert "Displays" not in result.stderr


def test_the_report_draws_in_a_browser_from_one_file_and_keeps_names_as_text():
    names = np.array(["<img src=x>", "</svg><script>alert(1)</script>", "森"])
    np.savez("<b>.npz", X=X, y=names[Y.astype(int)])
    run("<b>.npz", "--full-supervision", "--report", "out.html")
    report, requests = Path("out.html").resolve().as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report)
        assert requests == [report]
        assert page.locator("h1").inner_text() == "<b>.npz"
        assert "inner" in page.locator(".verdict").inner_text()  # a winner, or that there is none
        assert page.locator(".pairs td").count() == 1
        assert not page.locator("script, img, b").count()
        rows = page.locator(".matrix").first.locator("tbody th").all_inner_texts()
        assert rows == sorted(names)

        def drawn(heading, shape):
            shapes = page.locator(f"section:has(h2:text-is('{heading}')) {shape}").all()
            return sum(shape.bounding_box()["width"] > 100 for shape in shapes)

        for heading in ("Learning curve", "Correctly classified", "AUC against log labels"):
            assert (drawn(heading, "polyline"), drawn(heading, ".band")) == (3, 2)
        assert drawn("ROC after the last display", "polyline") == 2
        assert drawn("Weights over time: auto", "polyline") >= 3
        browser.close()


def test_with_many_classes_the_report_lists_the_worst_confusions():
    vectors = np.repeat(np.eye(20)[[0, *range(19)]], 4, axis=0)  # the first two are the same
    labels = np.repeat([f"c{number}" for number in range(20)], 4)
    page = as_html(simulate(vectors, labels, "random", seeds=1, size=60, classifier="logistic"))
    assert 'class="matrix"' not in page
    assert ("c0 as c1<" in page) != ("c1 as c0<" in page)
