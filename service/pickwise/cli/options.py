"""Options that several subcommands take."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def setting(flag: str, *names: str, **details: Any) -> Callable[[Command], Command]:
    """An option that can also be given in the environment: --data-dir as PICKWISE_DATA_DIR."""
    variable = "PICKWISE_" + flag.removeprefix("--").upper().replace("-", "_")
    return click.option(
        flag, *names, envvar=variable, show_envvar=True, show_default=True, **details
    )


def _importable(ctx: click.Context, param: click.Parameter, paths: Sequence[str]) -> Sequence[str]:
    if paths:  # last, so that a stray file cannot take a library's place
        sys.path.append(str(Path.cwd()))
    return paths


def plugin_option(command: Command) -> Command:
    return setting(
        "--plugin",
        "plugins",
        multiple=True,
        metavar="MODULE:TERM",
        callback=_importable,
        help="A term that is not installed as a package. The module may be in this folder.",
    )(command)
