"""`pickwise label-studio`: the connector as a command."""

import os
from pathlib import Path

import click

from pickwise.cli.options import FILE
from pickwise.cli.remote import remote
from pickwise.cli.signals import event_on_signals
from pickwise_client import Client
from pickwise_client.label_studio import Connector, Studio
from pickwise_client.label_studio.layout import NEW_CONTROLS
from pickwise_client.label_studio.pace import MOST_WAITING

_TOKEN_VARIABLE = "LABEL_STUDIO_API_KEY"


def _token(file: Path | None) -> str:
    if file:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    if token := os.environ.get(_TOKEN_VARIABLE):
        return token
    raise click.UsageError(
        f"Set {_TOKEN_VARIABLE}, or give --token-file. Label Studio shows your token under"
        " Account & Settings."
    )


@click.command("label-studio")
@click.argument("campaign")
@click.option(
    "--url",
    default="http://localhost:8080",
    envvar="LABEL_STUDIO_URL",
    show_default=True,
    show_envvar=True,
    help="Label Studio's address, or that of a project.",
)
@click.option(
    "--token-file",
    type=FILE,
    help=f"Holds Label Studio's token, which is otherwise read from {_TOKEN_VARIABLE}.",
)
@click.option(
    "--project",
    type=click.IntRange(min=1),
    metavar="NUMBER",
    help="An existing project to attach to. Later runs find it again.",
)
@click.option(
    "--control",
    type=click.Choice(list(NEW_CONTROLS), case_sensitive=False),
    metavar="TAG",
    help="What annotators use in a new project. For a number: TextArea (the default), Rating or"
    " Number. For regions: RectangleLabels (the default), PolygonLabels or BrushLabels, and Labels"
    " on texts.",
)
@click.option(
    "--queue",
    type=click.IntRange(1, MOST_WAITING),
    help="The most free tasks that wait. By default it follows the team's pace, from 20 up.",
)
@click.option(
    "--review",
    is_flag=True,
    help="Keep a second project, of disputed and doubtful items, whose answers are final.",
)
@click.option("--once", is_flag=True, help="Take in the labels, fill the queue, and exit.")
@remote
def label_studio(
    client: Client,
    campaign: str,
    url: str,
    token_file: Path | None,
    project: int | None,
    control: str | None,
    queue: int | None,
    review: bool,
    once: bool,
) -> None:
    """Keep a Label Studio project filled with CAMPAIGN's next items, and feed its labels back."""
    with Studio(url, _token(token_file)) as studio:
        connector = Connector(
            client,
            studio,
            campaign,
            project=project,
            control=control,
            queue=queue,
            review=review,
            report=click.echo,
        )
        click.echo(f"Label at {connector.url}")
        if once:
            connector.sync()
        else:
            connector.run(event_on_signals())
