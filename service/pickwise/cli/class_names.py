"""Turns the names or descriptions of a campaign's classes into class vectors."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click
import numpy as np

from pickwise import limits
from pickwise.arrays import Floats
from pickwise.cli.options import FILE, Command
from pickwise.cli.output import counted, say
from pickwise.cli.parameters import add_options
from pickwise.cli.text_model import TextModel, model_option
from pickwise.embedding.class_texts import IMAGE_TEMPLATE, plain_words, read_descriptions
from pickwise.errors import InvalidError, listed
from pickwise.tables import Columns
from pickwise_client import Client
from pickwise_client.v1.pools_pb2 import GEOMETRY_FEATURES, Pool


@dataclass(frozen=True)
class Naming:
    """What the options ask for."""

    names: bool | None  # None leaves it to the command
    descriptions: Path | None
    name_template: str | None
    model: str | None

    @property
    def wants_names(self) -> bool:
        """Whether the user asked for them in so many words."""
        implied = self.name_template or (self.model and not self.descriptions)
        return bool(implied) if self.names is None else self.names

    @property
    def is_asked_for(self) -> bool:
        return self.wants_names or self.descriptions is not None

    def described(
        self, columns: Columns, classes: Collection[str], *, closed: bool
    ) -> dict[str, list[str]]:
        if self.descriptions is None:
            return {}
        return read_descriptions(self.descriptions, columns, classes, closed=closed)


@dataclass(frozen=True)
class Embedded:
    vectors: dict[str, Floats]
    note: str = ""

    def report(self) -> None:
        if self.note:
            say(self.note, err=True)


def _template(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    if text is not None and "{}" not in text:
        raise click.BadParameter("must have {} where the name goes")
    return text


def naming_options(command: Command) -> Command:
    """Adds the options, and passes the command `naming` in their place."""

    @functools.wraps(command)
    def with_naming(**arguments: Any) -> None:
        naming = Naming(*(arguments.pop(field.name) for field in fields(Naming)))
        command(naming=naming, **arguments)

    return add_options(
        with_naming,
        click.option(
            "--names/--no-names",
            default=None,
            help="Embed the classes' names with the pool's model, to guide the campaign until"
            " labels take over.  [default: where that can be done]",
        ),
        click.option(
            "--descriptions",
            type=FILE,
            help="A table with the columns `class` and `description`, to embed in place of those"
            " classes' names. A class may have several rows.",
        ),
        click.option(
            "--name-template",
            metavar="TEXT",
            callback=_template,
            help=f"Embed each name within this.  [default: {IMAGE_TEMPLATE!r} for images]",
        ),
        model_option,
    )


def embed_classes(
    client: Client,
    pool: str,
    naming: Naming,
    classes: Collection[str],
    described: Mapping[str, list[str]],
) -> Embedded:
    """The descriptions, and the names of the other `classes`.

    Where that cannot be done, it is an error only if the user asked for it.
    """
    names = [] if naming.names is False else [name for name in classes if name not in described]
    if not (names or described):
        return Embedded({})
    found = client.get_pool(pool)
    if found.geometry == GEOMETRY_FEATURES and not (naming.is_asked_for or found.HasField("model")):
        return Embedded({})  # measurements have no model to miss
    try:
        return _embedded(client, found, naming, names, described)
    except InvalidError as error:
        if naming.is_asked_for:
            what = "descriptions" if described else "class names"
            raise InvalidError(f"cannot embed the {what}: {error}") from error
        cause = " ".join(str(error).split()).rstrip(".")
        return Embedded({}, f"The class names were not used: {cause}.")


def _embedded(
    client: Client, pool: Pool, naming: Naming, names: list[str], described: Mapping[str, list[str]]
) -> Embedded:
    source = TextModel.of(client, pool, naming.model)
    template = naming.name_template or (IMAGE_TEMPLATE if source.model.images else "{}")
    named = {n: [template.replace("{}", words)] for n in names if (words := plain_words(n))}
    codes = [name for name in names if name not in named]
    if not (texts := {**named, **described}):
        raise InvalidError(f"names such as {listed(codes, 3)} are no words; give --descriptions")
    ends = np.cumsum([len(theirs) for theirs in texts.values()])
    limits.CLASS_VECTORS.check("the number of texts", ends[-1])
    limits.CLASS_NUMBERS.check("the number of texts times dim", ends[-1] * pool.dim)
    vectors = source.embed([text for theirs in texts.values() for text in theirs])
    done = []
    if named:
        example = next(iter(named.values()))[0]
        done.append(f"{counted(len(named), 'class name')}, such as {example[:80]!r},")
    if described:
        done.append(counted(sum(map(len, described.values())), "description"))
    note = f"Embedded {' and '.join(done)} with {source.model.name}."
    if codes:
        note += f" These names are no words, and were left out: {listed(codes, 10)}."
    return Embedded(dict(zip(texts, np.split(vectors, ends[:-1]), strict=True)), note)
