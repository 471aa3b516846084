"""The `pickwise` command. Subcommands are imported when they run, since torch loads slowly."""

import os
import pkgutil
import signal
from typing import Any

import click

from pickwise.cli.signals import end_on
from pickwise.errors import ServiceError

COMMANDS = {
    "serve": ("serve:serve", "Run the service."),
    "demo": (
        "demo:demo",
        "Label handwritten digits through a real server, beside random selection.",
    ),
    "embed": ("embed:embed", "Turn a folder of images or a table of texts into vectors."),
    "import": ("importing:import_items", "Add a file's items to a pool."),
    "pool": ("pools:pool", "List, show and delete pools."),
    "search": ("search:search", "Find the items of a pool that are nearest to a text."),
    "campaign": ("campaigns:campaign", "Create, inspect, change and delete campaigns."),
    "display": ("display:display", "Get the next items to label."),
    "label": ("label:label", "Submit the labels in a file."),
    "review": ("review:review", "Settle the disputed and doubtful labels, through a file."),
    "displays": ("displays:displays", "List a campaign's displays and their open leases."),
    "export": ("export:export", "Write a campaign's labels, predictions or model to a file."),
    "test-set": ("testing:test_set", "Set items aside to test the model on."),
    "label-studio": ("label_studio:label_studio", "Keep a Label Studio project's queue filled."),
    "terms": ("terms:terms", "List the installed terms, draws and policies."),
    "simulate": ("simulate:simulate", "Compare strategies on a labelled file."),
    "backup": ("backup:backup", "Copy everything that a service holds, while it serves."),
    "restore": ("backup:restore", "Bring a backup into an empty SQLite folder or Redis."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = pkgutil.resolve_name(f"pickwise.cli.{COMMANDS[cmd_name][0]}")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        if os.getpid() == 1:  # before the slow imports
            end_on(signal.SIGTERM)
        from pickwise.cli.output import visible
        from pickwise_client import PickwiseError

        try:
            return super().invoke(ctx)
        except (ServiceError, PickwiseError) as error:
            message = "\n".join(map(visible, str(error).split("\n")))
            raise click.ClickException(message) from error


@click.group(cls=_Commands)
@click.version_option(package_name="pickwise")
def main() -> None:
    """Pickwise tells a labelling platform which items to label next."""
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
