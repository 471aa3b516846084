"""The public protos as descriptors, with their comments."""

import re
import sys
import tempfile
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from grpc_tools import protoc

ROOT = Path(__file__).parents[1]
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


def comments_of(file: FileDescriptorProto) -> Callable[..., str]:
    """Gives the comment at a path, with each of its paragraphs on one line."""
    comments = {tuple(at.path): at.leading_comments for at in file.source_code_info.location}

    def comment(*path: int) -> str:
        return re.sub(r"(?<!\n)\n ", " ", comments[path]).replace("\n ", "\n").strip()

    return comment
