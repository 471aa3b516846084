from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import click

from pickwise.cli.columns import FORMAT_FIELDS, options_for
from pickwise.cli.output import counted, json_option, print_json, say
from pickwise.cli.parameters import file_argument
from pickwise.cli.remote import remote, task_of
from pickwise.errors import InvalidError
from pickwise.tables import Columns
from pickwise.tables.answers import Answers, read_answers
from pickwise.tables.columns import CONTENTS
from pickwise.tables.index import id_source
from pickwise_client import Client, NoLabel, PickwiseError
from pickwise_client.v1.campaigns_pb2 import Campaign
from pickwise_client.values import Label

_NAMES_IN_A_CALL = 20_000  # with the longest ids and names, these still fit in a message


@click.command()
@click.argument("campaign")
@file_argument
@click.option("--annotator", default="", metavar="NAME", help="Who labelled, where no column says.")
@click.option("--final", is_flag=True, help="Settle these items, whatever the votes say.")
@options_for("id", "label", *FORMAT_FIELDS, "decimal_comma", "exact_labels")
@json_option
@remote
def label(
    client: Client,
    campaign: str,
    file: Path,
    annotator: str,
    final: bool,
    columns: Columns,
    as_json: bool,
) -> None:
    """Submit the labels in FILE, a table with the columns `id` and `label`, to CAMPAIGN.

    Rows without a label are passed over. A column `annotator` says who answered, and a column
    `outcome` may say skip, reject, withdraw or unavailable in place of a label. A column `final`
    marks the rows that settle their items.

    Tags are written as `a; b` and region counts as `car: 2; bus: 1`, or either as JSON. For an item
    that has no tags or regions, write `none` or `[]`.
    """
    before = client.get_campaign(campaign)
    columns = replace(columns, task=task_of(before))
    answers = read_answers(file, columns, annotator, *class_names(before))
    if not (answers.by_annotator or answers.finals):
        raise InvalidError(f"{file} has no labels: every one of its rows is unanswered")
    _check_task_numbers(client, before.pool, file, answers)
    if answers.by_index is not None:
        say(f"{file} has no column 'id', so {id_source(answers.by_index)} gives the ids.", err=True)
    submit(client, campaign, file, answers.all_final() if final else answers, as_json)
    if answers.tested and (untested := answers.tested.difference(client.test_items(campaign))):
        say(
            f"Warning: {file} marks {counted(len(untested), 'item')} as `test`, which the models of"
            f" {campaign!r} will learn from. Set them aside with `pickwise test-set add`, or move a"
            " whole campaign with `pickwise campaign clone`.",
            err=True,
        )


def class_names(campaign: Campaign) -> tuple[set[str], set[str]]:
    """The present ones, and those that a file from before a change of classes may have."""
    changed = ([one.split] if one.split else one.names for one in campaign.class_changes)
    return {*campaign.settings.classes, *campaign.class_counts}, set().union(*changed)


def submit(client: Client, campaign: str, file: Path, answers: Answers, as_json: bool) -> None:
    """The final answers go first, so that a token which may not give them stores nothing."""
    stored = outdated = 0
    renamed: dict[str, str] = {}
    for final, who, batch in answers.batches():
        for part in _parts(batch):
            try:
                reply = client.submit_labels(campaign, part, annotator=who, final=final)
            except PickwiseError as error:
                kept = f". Stored: {counted(stored, 'answer')}; it is safe to submit them again"
                raise InvalidError(f"{file}: {error}{kept if stored else ''}") from error
            stored += len(part)
            outdated += reply.outdated
            renamed.update(reply.renamed)
    after = client.get_campaign(campaign)
    for old, new in sorted(renamed.items()):
        say(f"Class {old!r} has been renamed, so its labels were stored as {new!r}.", err=True)
    if outdated:
        say(
            f"Warning: {counted(outdated, 'label')} of a class that has been split went to the"
            " history, and will not be used.",
            err=True,
        )
    if as_json:
        print_json({"submitted": stored, "unanswered": answers.blank, "labels": after.labels})
        return
    noun = "answer" if answers.by_annotator else "final answer"
    passed = f", and passed over {counted(answers.blank, 'row')} without one"
    say(
        f"Submitted {counted(stored, noun)}{passed if answers.blank else ''}."
        f" Campaign {campaign!r} has {counted(after.labels, 'label')}."
    )


def _parts(answers: Mapping[str, Label | NoLabel]) -> Iterator[dict[str, Label | NoLabel]]:
    """One for each call. Tags and counts take the room of one answer for each of their classes."""
    part: dict[str, Label | NoLabel] = {}
    names = 0
    for item, answer in answers.items():
        if names >= _NAMES_IN_A_CALL:
            yield part
            part, names = {}, 0
        part[item] = answer
        names += max(len(answer), 1) if isinstance(answer, list | dict) else 1
    yield part


def _check_task_numbers(client: Client, pool: str, file: Path, answers: Answers) -> None:
    """Label Studio counts tasks from 1 and a pool its rows from 0, so wrong ids would pass."""
    if not answers.tasks:
        return
    doubt = f"{file}: its ids may be Label Studio's task numbers"
    remedy = "Name the column that holds the items' own ids with --id-column, even if it is `id`"
    try:
        stored = client.get_items(pool, answers.tasks).attributes
    except PickwiseError as error:
        if error.code != "NOT_FOUND":
            raise
        raise InvalidError(f"{doubt}, and {error}. {remedy}") from error
    contents = [stored[name] for name in CONTENTS if name in stored]
    for row, (item, shown) in enumerate(answers.tasks.items()):
        own = [str(values[row]) for values in contents if values[row] is not None]
        if not own:
            raise InvalidError(f"{doubt}, and item {item} has no text or path to compare. {remedy}")
        if not any(text.split() == other.split() for text in own for other in shown):
            raise InvalidError(
                f"{doubt}: item {item} is {own[0][:40]!r}, which task {item} does not show."
                f" {remedy}"
            )
