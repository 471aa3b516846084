import csv

from support.docs import run_commands

PAGE = "docs/class-names.md"


def test_the_commands_predict_and_find_items_with_no_label(tmp_path, service):
    """With the default model, which is downloaded once."""
    printed = run_commands(PAGE, tmp_path, service)

    def column(file, name):
        with (tmp_path / file).open(newline="") as table:
            return [row[name] for row in csv.DictReader(table)]

    assert column("from-names.csv", "label")[:4] == ["card_arrival"] * 2 + ["refund"] * 2
    assert column("urgent.csv", "id") in (["5"], ["6"])
    assert {line.split()[0] for line in printed.splitlines()[-2:]} == {"3", "4"}
    assert sorted(column("deliveries.csv", "id")) == ["1", "2"]
    assert service.client.get_campaign("triage").labels == 0


def test_the_examples_read_digits_from_one_vector_each(run_examples):
    names = run_examples(PAGE)
    truth = names["digits"][10:].astype(str)
    assert (truth == names["prediction"].labels).mean() > 0.55
    assert {truth[names["ids"].index(item)] for item in names["zeros"].ids} == {"0"}
