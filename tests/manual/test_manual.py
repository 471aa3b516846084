import dataclasses
import re

from pickwise.tasks.classes.strategies import STRATEGIES
from pickwise.terms.registry import Registry
from support.docs import ROOT, code_blocks


def test_the_notebook_examples_label_sixty_digits_and_read_the_rest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(code_blocks("docs/notebooks.md", "python")), names := {})
    assert sum(label is not None for label in names["y"]) == 60
    assert (names["digits"].astype(str) == names["predicted"]).mean() > 0.85


def test_the_campaign_examples_learn_to_read_new_digits(run_examples):
    names = run_examples("docs/campaigns.md")
    assert (names["digits"][1500:].astype(str) == names["prediction"].labels).mean() > 0.8


def test_the_strategy_examples_find_more_sevens_from_one(run_examples):
    names = run_examples("docs/strategies.md")
    assert {names["truth"][item] for item in names["alike"].ids} == {"7"}


def test_the_diagnosis_example_stops_early_with_an_audited_accuracy(run_examples):
    names = run_examples("docs/diagnosis.md")
    assert len(names["client"].labels("sorting")) < len(names["ids"]) / 2
    assert names["diagnosis"].accuracy.estimate > 0.8
    assert not names["diagnosis"].accuracy.biased


def test_every_strategy_and_term_is_listed_with_its_family_and_parameters():
    text = (ROOT / "docs/strategies.md").read_text(encoding="utf-8")
    rows = dict(re.findall(r"^\| `([\w-]+)` \| (.*)$", text, re.MULTILINE))
    assert rows.keys() >= STRATEGIES.keys()
    for name, (term, origin) in Registry().terms.items():
        if origin == "pickwise":
            family, _, parameters, _ = rows[name].split("|")
            assert family.strip() == term.family
            defaults = [f"`{field.name}={field.default}`" for field in dataclasses.fields(term)]
            assert parameters.strip() == ", ".join(defaults)
