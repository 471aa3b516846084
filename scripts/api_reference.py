"""Writes the second part of docs/api.md from proto/. With --check, fails if that part is stale."""

import re
import sys
import tempfile
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
    MethodOptions,
)
from grpc_tools import protoc

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/api.md"
MARK = "<!-- `make generate` writes the rest from the comments in proto/. -->\n"
ORDER = "service pools campaigns changes displays labels predictions models diagnosis"
# The numbers of the fields of descriptor.proto, which make up the path to a comment.
MESSAGE, ENUM, SERVICE, MEMBER = 4, 5, 6, 2


def parse() -> list[FileDescriptorProto]:
    sources = sorted((ROOT / "proto/pickwise/v1").glob("*.proto"))
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "api.pb")
        includes = [f"-I{ROOT / 'proto'}", f"-I{files('grpc_tools') / '_proto'}"]
        options = [f"--descriptor_set_out={out}", "--include_source_info"]
        if protoc.main(["protoc", *includes, *options, *map(str, sources)]):
            sys.exit("protoc failed")
        parsed = FileDescriptorSet.FromString(out.read_bytes()).file
    return sorted(parsed, key=lambda file: ORDER.split().index(Path(file.name).stem))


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
    comments = {tuple(at.path): at.leading_comments for at in file.source_code_info.location}

    def comment(*path: int) -> str:
        return re.sub(r"(?<!\n)\n ", " ", comments[path]).replace("\n ", "\n").strip()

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
    committed = PAGE.read_text("utf-8")
    parts = [committed[: committed.index(MARK)] + MARK.strip()]
    fresh = "\n\n".join(parts + [text for file in parse() for text in paragraphs(file)]) + "\n"
    if "--check" not in sys.argv:
        PAGE.write_text(fresh, "utf-8")
    elif fresh != committed:
        sys.exit("docs/api.md is out of date: run `make generate`")


if __name__ == "__main__":
    main()
