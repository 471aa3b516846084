"""The guide's commands, in this process. test_end_to_end.py runs them in a shell."""

import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from pickwise.cli.main import main
from support.docs import code_blocks
from support.studio import GUIDE, draw_tiles, exported, guide_block, item_of
from support.studio_controls import BOXES, RATING, TAGS

PHRASES = {"card": "I have lost my {} card", "rain": "Will the {} clouds bring rain?"}
WORDS = "old new blue grey big small first other red white dark little last usual".split()  # noqa: SIM905


@pytest.fixture(autouse=True)
def terminal(monkeypatch, tmp_path, service, site):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PICKWISE_SERVER", service.addresses.grpc)
    monkeypatch.setenv("LABEL_STUDIO_URL", site.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", site.personal_token)


def run(block):
    for line in block.splitlines():
        once = ["--once"] if " label-studio " in line else []
        result = CliRunner().invoke(main, [*shlex.split(line)[1:], *once], catch_exceptions=False)
        assert result.exit_code == 0, result.output


def label_the_queue(people, label_of):
    (project,) = people.projects()
    labels = {}
    for task in people.waiting(project["id"]):
        labels[item_of(task)] = label_of(task)
        people.answer(task, labels[item_of(task)])
    return labels


def test_a_folder_of_images_becomes_labels_and_predictions(people):
    draw_tiles(Path("images"), 2)
    commands = guide_block("embed images")
    run(commands)
    labels = label_the_queue(people, lambda task: item_of(task).partition("/")[0])
    run(commands.splitlines()[-1])
    run(guide_block("export predictions scenes"))
    assert len(labels) == 6
    assert exported(Path("scenes-labels.csv")) == exported(Path("scenes-predictions.csv")) == labels


def test_a_table_of_texts_becomes_labels_and_predictions(people):
    truth = {phrase.format(word): label for word in WORDS for label, phrase in PHRASES.items()}
    Path("texts.csv").write_text("\n".join(map(",".join, [("text", "label"), *truth.items()])))
    run(guide_block("embed texts.csv"))
    labels = label_the_queue(people, lambda task: truth[task["data"]["text"]])
    (script,) = code_blocks(GUIDE, "python")
    exec(script, {})
    run(guide_block("export labels intents"))
    assert len(labels) == 20
    assert exported(Path("intents-labels.csv")) == labels
    assert list(exported(Path("intents-predictions.csv")).values()) == list(truth.values())


@pytest.mark.parametrize("site", ["fake"], indirect=True)
@pytest.mark.parametrize(
    ("campaign", "control", "label"),
    [("topics", TAGS, ["billing"]), ("sharpness", RATING, 4), ("vehicles", BOXES, {"car": 2})],
    ids=["tags", "number", "regions"],
)
def test_each_task_gets_its_control(client, people, campaign, control, label):
    pool = f"{control.kind}s"
    client.create_pool(pool, dim=2)
    client.add_items(pool, ["a"], [[1, 0]], {control.kind: [control.content("a")]})
    commands = guide_block(f"create {campaign}")
    run(commands)
    (project,) = people.projects()
    assert f"<{control.tag} " in project["label_config"]
    people.submit(*people.tasks(project["id"]), control.result(label))
    run(commands.splitlines()[-1])
    assert client.labels(campaign) == {"a": label}
