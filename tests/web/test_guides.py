import json
import re
import subprocess
import sys

from pickwise.api.methods import SERVICE
from pickwise.api.web.refusals import STATUSES
from support.docs import ROOT

REFERENCE = (ROOT / "docs/api.md").read_text("utf-8")


def test_the_python_example_labels_to_its_budget_and_predicts(examples, capsys):
    exec(examples("python"), {})
    printed = capsys.readouterr().out.splitlines()
    assert printed[0].startswith("show ['/images/tile-")
    assert printed[-2:] == ["30 labels", "['forest', 'lake']"]


def test_the_curl_example_gets_a_display_and_predictions(examples):
    printed = subprocess.check_output(["sh", "-ec", examples("sh")], text=True)
    replies = list(map(json.loads, printed.splitlines()))
    selected, submitted, predicted = replies[3:6]
    assert len(selected["display"]["items"]) == 2
    assert submitted == {"accepted": 3, "outdated": 0, "renamed": {}}
    assert predicted["labels"] == ["refund", "delivery"]
    tags, numbers = replies[8], replies[11]
    assert tags["values"] == [{"tags": {"names": ["billing", "late"]}}, {"tags": {"names": []}}]
    assert numbers["values"][0]["number"] > 1.75 > numbers["values"][1]["number"]
    assert len(numbers["deviations"]) == 2
    assert replies[13:16] == [{"accepted": 2, "outdated": 0, "renamed": {}}, *[{"accepted": 2}] * 2]
    assert [item["id"] for item in replies[16]["display"]["items"]] == ["m4"]


def test_the_refusal_in_the_guide_is_the_real_one(examples, post):
    assert post("GetCampaign", {"campain": "intents"}).json() == json.loads(examples("json"))


def test_the_reference_is_current():
    check = [sys.executable, ROOT / "scripts/api_reference.py", "--check"]
    assert subprocess.run(check).returncode == 0


def test_the_reference_has_every_method_and_error_and_no_dead_link():
    assert all(f"| [{method.name}](#" in REFERENCE for method in SERVICE.methods)
    for code in STATUSES.keys() - {"CANCELLED"}:  # whose caller has gone
        assert f"| `{code.lower()}` | {STATUSES[code]} |" in REFERENCE
    headings = {heading.lower() for heading in re.findall(r"^#+ (.*)", REFERENCE, re.MULTILINE)}
    assert set(re.findall(r"\]\(#(.*?)\)", REFERENCE)) <= headings
