"""`pickwise campaign diagnose`"""

from dataclasses import asdict

import click

from pickwise.cli.output import counted, json_option, print_facts, print_json, print_table, say
from pickwise.cli.remote import remote, task_of
from pickwise.errors import listed
from pickwise_client import Client, Diagnosis
from pickwise_client.reports import ClassScore, TestScore, TestSet

_UNKNOWN = "not known yet"
_SUSPECTS = 10


@click.command()
@click.argument("name")
@json_option
@remote
def diagnose(client: Client, name: str, as_json: bool) -> None:
    """Say how learning is going, and whether to stop."""
    found = client.diagnose(name)
    if as_json:
        print_json(asdict(found))
        return
    task, doubtful = task_of(client.get_campaign(name)), found.training_errors
    if task != "class":  # which alone has training errors
        doubtful = [suspect.id for suspect in client.review_labels(name, _SUSPECTS).suspects]
    facts = {"class": _class_facts, "number": _number_facts}.get(task, _tag_facts)(found)
    facts |= _test_facts(found.test_set)
    facts["labels worth checking"] = listed(doubtful, _SUSPECTS)
    print_facts(facts | {"stop": "yes" if found.should_stop else "not yet"})
    for advice in found.advice:
        say(f"- {advice}")
    if found.class_scores:
        say("")
        _print_scores(found.class_scores)


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def _class_facts(found: Diagnosis) -> dict[str, str]:
    accuracy, known = _UNKNOWN, found.accuracy
    if known is not None:
        audits = f", {known.audit_labels:,} of them drawn at random" if known.audit_labels else ""
        accuracy = (
            f"{known.estimate:.1%} (95% interval {known.low:.1%} to {known.high:.1%}),"
            f" from {counted(known.sample_size, 'label')}{audits}"
        )
    confused = (
        f"{pair.first!r}/{pair.second!r} ({pair.count:,} of {pair.labels:,})"
        for pair in found.confused
    )
    return {
        "accuracy": accuracy,
        "on unlabelled items": _percent(known.unlabelled if known else None),
        **_progress_by_class(found),
        "confused": ", ".join(confused),
    }


def _tag_facts(found: Diagnosis) -> dict[str, str]:
    if (known := found.tag_scores) is None:
        return {"macro F1": _UNKNOWN, **_progress_by_class(found)}
    return {
        "macro F1": f"{known.macro_f1:.1%}, from {counted(known.sample_size, 'label')}",
        "micro F1": _percent(known.micro_f1),
        "mean average precision": _percent(known.mean_average_precision),
        **_progress_by_class(found),
    }


def _progress_by_class(found: Diagnosis) -> dict[str, str]:
    missing = (
        listed(found.missing_classes) if found.has_class_list else "unknown, with no class list"
    )
    return {
        "latest labels foreseen": _percent(found.agreement),
        "predictions changed lately": _percent(found.prediction_change),
        "chance of an unseen class": _percent(found.unseen_class_chance),
        "missing classes": missing,
        "scarce classes": listed(found.scarce_classes),
        "dominant classes": listed(found.dominant_classes),
    }


def _number_facts(found: Diagnosis) -> dict[str, str]:
    scores = {"R squared": _UNKNOWN}
    if (known := found.number_scores) is not None:
        scores = {
            "R squared": f"{known.r_squared:.3f}, from {counted(known.sample_size, 'label')}",
            "mean absolute error": _amount(known.mean_absolute_error),
            "root mean squared error": _amount(known.root_mean_squared_error),
        }
    return scores | {
        "latest labels in their 90% intervals": _percent(found.agreement),
        "predictions changed lately": _percent(found.prediction_change),
    }


def _test_facts(test_set: TestSet | None) -> dict[str, str]:
    if test_set is None:
        return {}
    facts = {"test set": f"{counted(test_set.items, 'item')}, {test_set.labelled:,} labelled"}
    return facts | dict(map(_test_fact, test_set.scores.values()))


def _test_fact(score: TestScore) -> tuple[str, str]:
    name = score.name.replace("_", " ").replace("f1", "F1").replace("r squared", "R squared")
    show = {"R squared": "{:.3f}".format}.get(name, _amount if "error" in name else _percent)
    value, low, high = map(show, (score.value, score.low, score.high))
    return f"test {name}", f"{value} (95% interval {low} to {high})"


def _amount(error: float) -> str:
    """Four digits, and no exponent for a price."""
    return f"{float(f'{error:.4g}'):,.12g}"


def _print_scores(scores: list[ClassScore]) -> None:
    """The worst first."""
    fields = {"precision": "precision", "recall": "recall", "F1": "f1"}
    if any(score.average_precision is not None for score in scores):
        fields["average precision"] = "average_precision"
    print_table(
        ("class", "labels", *fields),
        (
            (score.name, score.labels, *(_percent(getattr(score, f)) for f in fields.values()))
            for score in sorted(scores, key=lambda one: one.f1)
        ),
    )
