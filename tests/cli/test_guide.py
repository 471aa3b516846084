import csv
import re

import click
import pytest

from pickwise.cli.main import main
from support.docs import ROOT, code_blocks, run_commands


def test_the_guides_commands_go_from_texts_to_right_predictions(tmp_path, service):
    """With the default model, which is downloaded once."""
    run_commands("docs/command-line.md", tmp_path, service)
    with (tmp_path / "predicted.csv").open(newline="") as file:
        predicted = {row["id"]: row["label"] for row in csv.DictReader(file)}
    assert predicted == {f"00{n}": "delivery" if n <= 3 else "refund" for n in range(1, 7)}


def test_import_prints_what_the_page_on_files_shows(tmp_path, service):
    (shown,) = code_blocks("docs/files.md", "text")
    assert run_commands("docs/files.md", tmp_path, service).startswith(shown)


@pytest.mark.parametrize(
    "page", ["docs/command-line.md", "docs/embedding.md", "docs/files.md", "docs/class-names.md"]
)
def test_every_option_in_the_guide_exists(page):
    context, options = click.Context(main), {"--help"}
    commands = "embed import pool search campaign display displays label review test-set export"
    for name in commands.split():
        command = main.get_command(context, name)
        for leaf in getattr(command, "commands", {name: command}).values():
            options.update(
                flag
                for parameter in leaf.params
                for flag in (*parameter.opts, *parameter.secondary_opts)
            )
    assert set(re.findall(r"--[a-z][a-z-]+", (ROOT / page).read_text())) - options == set()
