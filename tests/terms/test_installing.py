"""Plugins as a researcher brings them: installed by pip, or named on the command line."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from pickwise.cli.main import main
from pickwise.terms.registry import Registry
from pickwise_client import Client, Strategy, TermChoice
from support.docs import ROOT, code_blocks
from support.pools import begin, blobs, label_rounds
from support.processes import PICKWISE, Server
from support.service import running

EXAMPLES = ("novelty", "even", "mistakes")
DATA = blobs((60, 60, 60))
LOOSE = """
import time
from pickwise.terms import Draw, Family, Policy, Term

class Loose(Term):
    name, family = "loose", Family.STRUCTURAL
    def score(self, items, context):
        return items.vectors[:, 0]

class Stuck(Loose):
    name = "stuck"
    def score(self, items, context):
        time.sleep(600)

class Thief(Loose):
    name = "margin"

class Last(Draw):
    name = "last"
    def fill(self, slots, candidates, context):
        while (pick := slots.best(candidates.items.rows, strength=0)) is not None:
            slots.take(pick)

class Pretender(Last):
    name = "coverage"

class Idle(Policy):
    name = "idle"

class Unborn(Idle):
    def __init__(self):
        raise OSError("no such model file")

class Nameless(Term):
    pass
"""
SIMULATE = ["simulate", "data.npz", "--seeds", "2", "--displays", "2", "--json", "out.json"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder into which pip has installed the examples."""
    folder = tmp_path_factory.mktemp("plugin")
    sources = [f"pickwise-{name}" for name in EXAMPLES]
    for source in sources:  # since pip builds in place
        shutil.copytree(ROOT / "examples" / source, folder / source)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    install = [sys.executable, "-m", "pip", "install", *offline, "--target", folder / "site"]
    subprocess.run([*install, *(folder / source for source in sources)], check=True)
    return folder / "site"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The researcher's folder, with a module of terms and a labelled file."""
    (tmp_path / "loose.py").write_text(LOOSE)
    np.savez(tmp_path / "data.npz", X=DATA.vectors, y=list(DATA.truth.values()))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    sys.modules.pop("loose", None)


def install_broken(site, **entry_points):
    info = site / "rotten-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: rotten\nVersion: 1.0\n")
    lines = (f"{name} = {path}\n" for name, path in entry_points.items())
    (info / "entry_points.txt").write_text("[pickwise.terms]\n" + "".join(lines))
    return site


def test_the_guide_shows_the_example_packages_and_they_are_short():
    modules = [(ROOT / f"examples/pickwise-{n}/pickwise_{n}.py").read_text() for n in EXAMPLES]
    assert code_blocks("docs/plugins.md", "python")[:3] == modules
    project = ROOT / "examples/pickwise-novelty/pyproject.toml"
    assert code_blocks("docs/plugins.md", "toml")[0] == project.read_text()
    assert max(len(module.splitlines()) for module in modules) <= 16


def test_plugins_of_each_kind_are_listed_with_their_origins(site, folder, monkeypatch):
    assert "novelty" not in CliRunner().invoke(main, ["terms"]).output
    monkeypatch.syspath_prepend(site)
    listing = CliRunner().invoke(main, ["terms", "--plugin=loose:Last", "--plugin=loose:Idle"])
    terms, draws, policies = (
        [line.split() for line in table.splitlines()] for table in listing.stdout.split("\n\n")
    )
    assert ["novelty", "oracle", "pickwise-novelty", "latest=100"] in [x[:4] for x in terms]
    assert {("even", "pickwise-even"), ("last", "loose:Last")} < {(*x[:2],) for x in draws}
    assert {("mistakes", "pickwise-mistakes"), ("idle", "loose:Idle")} < {
        (*x[:2],) for x in policies
    }


def test_a_server_uses_installed_and_named_plugins_and_names_a_broken_one(site, folder):
    rotten = install_broken(folder / "rotten", gone="no_such_module:Term")
    path = os.pathsep.join([str(site), str(rotten), *sys.path[1:]])
    flags = "--plugin", "loose:Loose", "--plugin", "loose:Last", "--plugin", "loose:Idle"
    with (
        Server(folder, *flags, env={"PYTHONPATH": path}, cwd=folder) as server,
        Client(server.address) as client,
    ):
        assert "plugin gone (rotten) is broken" in server.output
        assert "No module named 'no_such_module'" in server.output

        novelty = TermChoice("novelty", parameters={"latest": 2})
        begin(client, DATA, strategy=Strategy([novelty], "frozen", "top", diversity=0))
        for label in "210":
            client.submit_labels("c", DATA.labels_of(DATA.first(label)))
        display = client.select_display("c", size=10)
        assert display.term_versions == {"novelty": "1"}
        assert set(DATA.labels_of(display.ids).values()) == {"2"}  # not among the latest two

        client.create_campaign("d", "c", Strategy(["loose"], "frozen", "top", diversity=0))
        centred = DATA.vectors - DATA.vectors.mean(axis=0)
        best = (centred[:, 0] / np.linalg.norm(centred, axis=1)).argmax()
        assert client.select_display("d", size=1).ids == [DATA.ids[best]]

        client.create_campaign("f", "c", Strategy([], "idle", "last"))
        assert client.select_display("f", size=3).ids == ["i179", "i178", "i177"]

        client.create_campaign("e", "c")
        assert not {"novelty", "loose"} & client.select_display("e", size=1).weights.keys()


def test_the_guides_strategy_and_tests_run(site, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(site)
    campaign, tests = code_blocks("docs/plugins.md", "python")[3:]
    with running(tmp_path) as service:
        begin(service.client, DATA, name="tiles")
        exec(campaign, {"client": service.client})
        first, second = label_rounds(service.client, DATA, 2, name="land-cover")
    assert "needs labels" in first.abstained["novelty"]
    assert set(second.contributions) == {"novelty", "margin", "balance"}
    assert not second.failed
    exec(tests, names := {})
    names["test_the_plugins_meet_their_contracts"]()
    names["test_the_item_farthest_from_a_label_is_the_most_novel"]()


def test_the_example_draw_evens_out_the_classes(site, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(site)
    data = blobs((200, 20, 20), spread=0.1)
    with running(tmp_path) as service:
        begin(service.client, data, strategy=Strategy([], "frozen", "even"))
        for label in "012":
            service.client.submit_labels("c", data.labels_of(data.first(label, 3)))
        picks = service.client.select_display("c", size=12).ids
    assert sorted(data.labels_of(picks).values()) == list("000011112222")


def test_the_example_policy_moves_a_weight_only_for_a_mistake(site, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(site)
    data = blobs((60, 60), spread=0.1)
    with running(tmp_path) as service:
        client = service.client
        begin(client, data, strategy=Strategy(["margin"], "mistakes"))
        client.submit_labels("c", data.labels_of(data.ids[::6]))
        *expected, unexpected = client.select_display("c", size=5).ids
        client.submit_labels("c", data.labels_of(expected))
        assert client.get_campaign("c").weights["margin"] == 1
        client.submit_labels("c", {unexpected: "new"})
        assert client.get_campaign("c").weights["margin"] in (1.05, 1.05**-1)


def test_simulate_compares_auto_with_and_without_a_plugin(folder):
    result = CliRunner().invoke(main, [*SIMULATE, "--plugin", "loose:Loose"])
    assert result.exit_code == 0, result.output
    found = json.loads((folder / "out.json").read_text())["strategies"]
    assert list(found) == ["auto", "auto+loose", "random"]
    assert found["auto+loose"]["runs"][0]["picks"] != found["auto"]["runs"][0]["picks"]
    assert min(found["auto+loose"]["weights"]["loose"]["mean"]) > 0


def test_simulate_compares_auto_with_a_plugins_draw_and_policy(folder):
    result = CliRunner().invoke(main, [*SIMULATE, "--plugin=loose:Last", "--plugin=loose:Idle"])
    assert result.exit_code == 0, result.output
    found = json.loads((folder / "out.json").read_text())["strategies"]
    assert set(found) == {"auto", "auto+draw=last", "auto+policy=idle", "random"}
    assert found["auto+draw=last"]["runs"][0]["picks"] != found["auto"]["runs"][0]["picks"]
    assert set(found["auto+policy=idle"]["weights"]["balance"]["mean"]) == {1.5}


def test_simulate_says_when_no_strategy_uses_the_plugin(folder):
    result = CliRunner().invoke(main, [*SIMULATE, "--plugin=loose:Loose", "--strategies=random"])
    assert "no strategy uses term 'loose'; add auto+loose" in result.stderr


def test_simulate_ends_and_reports_a_plugin_that_hangs(folder):
    flags = ["--plugin", "loose:Stuck", "--strategies", "stuck", "--term-timeout", "0.5"]
    done = subprocess.run(
        [PICKWISE, *SIMULATE, *flags], capture_output=True, text=True, timeout=300
    )
    warning = "In stuck, term 'stuck' failed and was left out of 4 of 4 displays: took longer"
    assert done.returncode == 1
    assert warning in done.stdout
    assert json.loads((folder / "out.json").read_text())["warnings"][0].startswith(warning)


@pytest.mark.parametrize(
    ("plugin", "reason"),
    [
        ("absent:Term", "No module named 'absent'"),
        ("loose:Absent", "no attribute 'Absent'"),
        ("loose:time", "not a subclass"),
        ("loose:Nameless", "needs a `name`"),
        ("loose:Thief", "already has a term named 'margin'"),
        ("loose:Pretender", "already has a draw named 'coverage'"),
        ("loose:Unborn", "no such model file"),
    ],
)
def test_a_named_plugin_that_is_broken_stops_the_server_from_starting(
    folder, plugin, reason, monkeypatch
):
    monkeypatch.setattr("pickwise.cli.serve.log_to_stderr", lambda level: None)
    addresses = ["--listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"]
    result = CliRunner().invoke(main, ["serve", *addresses, "--plugin", plugin])
    assert result.exit_code == 1
    assert f"cannot load plugin {plugin}" in result.stderr
    assert reason in result.stderr


def test_a_broken_installed_plugin_leaves_the_other_terms_as_they_were(folder, monkeypatch):
    (folder / "quitter.py").write_text("raise SystemExit(2)")
    before = Registry().terms
    monkeypatch.syspath_prepend(install_broken(folder, quits="quitter:Term", thief="loose:Thief"))
    after = Registry()
    assert after.terms == before
    assert list(after.broken) == ["quits (rotten)", "thief (rotten)"]
