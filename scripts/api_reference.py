"""Writes the second part of docs/api.md and the OpenAPI description from proto/.

With --check, fails if either is stale.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from descriptors import ENUM, MEMBER, MESSAGE, ROOT, SERVICE, comments_of, parse
from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    MethodOptions,
)
from openapi import describe

PAGE, OPENAPI = ROOT / "docs/api.md", ROOT / "service/pickwise/api/web/openapi.json"
MARK = "<!-- `make generate` writes the rest from the comments in proto/. -->\n"


def link(type_name: str) -> str:
    name = type_name.rpartition(".")[2]
    return f"[{name}](#{name.lower()})" if type_name.startswith(".pickwise") else name


def type_of(field: FieldDescriptorProto, message: DescriptorProto) -> str:
    for entry in message.nested_type:
        if field.type_name.endswith(f".{entry.name}"):
            return f"map of {type_of(entry.field[1], entry)}"
    name = link(field.type_name) or field.Type.Name(field.type).removeprefix("TYPE_").lower()
    if field.label == field.LABEL_REPEATED:
        return f"list of {name}"
    if field.proto3_optional:
        return f"optional {name}"
    if field.HasField("oneof_index"):
        return f"{name}, one of `{message.oneof_decl[field.oneof_index].name}`"
    return name


def table(columns: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [columns, ("---",) * len(columns), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def paragraphs(file: FileDescriptorProto) -> Iterator[str]:
    comment = comments_of(file)
    yield "## Methods" if file.service else f"## {Path(file.name).stem.title()}"
    for at, service in enumerate(file.service):
        yield comment(SERVICE, at)
        methods = [
            (
                f"[{method.name}](#{method.input_type.rpartition('.')[2].lower()})",
                "yes" * (method.options.idempotency_level == MethodOptions.NO_SIDE_EFFECTS),
                comment(SERVICE, at, MEMBER, index),
            )
            for index, method in enumerate(service.method)
        ]
        yield table(("Method", "Only reads", "What it does"), methods)
    for at, message in enumerate(file.message_type):
        yield from (f"### {message.name}", comment(MESSAGE, at))
        if fields := [
            (f"`{field.name}`", type_of(field, message), comment(MESSAGE, at, MEMBER, index))
            for index, field in enumerate(message.field)
        ]:
            yield table(("Field", "Type", "Meaning"), fields)
    for at, enum in enumerate(file.enum_type):
        values = [(f"`{v.name}`", comment(ENUM, at, MEMBER, i)) for i, v in enumerate(enum.value)]
        yield from (f"### {enum.name}", comment(ENUM, at), table(("Value", "Meaning"), values))


def main() -> None:
    committed, files = PAGE.read_text("utf-8"), parse()
    parts = [committed[: committed.index(MARK)] + MARK.strip()]
    page = "\n\n".join(parts + [text for file in files for text in paragraphs(file)]) + "\n"
    for path, fresh in {PAGE: page, OPENAPI: describe(files)}.items():
        if "--check" not in sys.argv:
            path.write_text(fresh, "utf-8")
        elif fresh != path.read_text("utf-8"):
            sys.exit(f"{path.relative_to(ROOT)} is out of date: run `make generate`")


if __name__ == "__main__":
    main()
