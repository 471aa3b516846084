from itertools import islice
from pathlib import Path

import click

from pickwise.cli.columns import options_for
from pickwise.cli.output import counted, json_option, print_json, say
from pickwise.cli.parameters import file_argument
from pickwise.cli.remote import remote
from pickwise.errors import InvalidError
from pickwise.tables import Columns
from pickwise.tables.answers import read_answers
from pickwise_client import Client, PickwiseError

_ANSWERS_IN_A_CALL = 20_000  # with the longest ids and labels, these still fit in a message


@click.command()
@click.argument("campaign")
@file_argument
@click.option("--annotator", default="", metavar="NAME", help="Who labelled, where no column says.")
@options_for("id", "label", "encoding", "exact_labels")
@json_option
@remote
def label(
    client: Client, campaign: str, file: Path, annotator: str, columns: Columns, as_json: bool
) -> None:
    """Submit the labels in FILE, a table with the columns `id` and `label`, to CAMPAIGN.

    Rows without a label are passed over. A column `annotator` says who answered, and a column
    `outcome` may say skip, reject, withdraw or unavailable in place of a label.
    """
    before = client.get_campaign(campaign)
    answers = read_answers(
        file, columns, annotator, {*before.settings.classes, *before.class_counts}
    )
    if not answers.by_annotator:
        raise InvalidError(f"{file} has no labels: every one of its rows is unanswered")
    stored = 0
    for who, theirs in answers.by_annotator.items():
        pairs = iter(theirs.items())
        while part := dict(islice(pairs, _ANSWERS_IN_A_CALL)):
            try:
                client.submit_labels(campaign, part, annotator=who)
            except PickwiseError as error:
                kept = f". Stored: {counted(stored, 'answer')}; it is safe to submit them again"
                raise InvalidError(f"{file}: {error}{kept if stored else ''}") from error
            stored += len(part)
    after = client.get_campaign(campaign)
    if as_json:
        print_json({"submitted": stored, "unanswered": answers.blank, "labels": after.labels})
        return
    passed = f", and passed over {counted(answers.blank, 'row')} without one"
    say(
        f"Submitted {counted(stored, 'answer')}{passed if answers.blank else ''}."
        f" Campaign {campaign!r} has {counted(after.labels, 'label')}."
    )
