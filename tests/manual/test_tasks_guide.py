import csv

import numpy as np

from support.docs import run_commands

PAGE = "docs/tags-and-numbers.md"


def test_the_examples_tag_new_digits_and_bound_new_patients(run_examples):
    names = run_examples(PAGE)
    pairs = zip(names["tagged"].labels, names["tags"][1500:], strict=True)
    assert np.mean([ours == truth for ours, truth in pairs]) > 0.75
    truth = names["progress"][400:]
    assert np.mean((names["low"] < truth) & (truth < names["high"])) > 0.8


def test_the_commands_export_a_prediction_for_the_parcel_with_no_label(tmp_path, service):
    run_commands(PAGE, tmp_path, service)

    def predicted(name):
        with (tmp_path / f"{name}-predicted.csv").open(newline="") as file:
            return {row["id"]: row["label"] for row in csv.DictReader(file)}

    assert predicted("shapes")["a"] == "[]" and "e" in predicted("shapes")
    assert 8 < float(predicted("weights")["e"]) < 13
