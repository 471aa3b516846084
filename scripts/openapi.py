"""The OpenAPI description of the JSON interface, from the protos' descriptors and comments."""

import json
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from descriptors import ENUM, MEMBER, MESSAGE, ROOT, SERVICE, comments_of
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field

from pickwise.api.logs import REQUEST_ID_HEADER
from pickwise.api.web.refusals import STATUSES, code_of

type Json = dict[str, Any]

_SCALARS: dict[int, Json] = {
    Field.TYPE_STRING: {"type": "string"},
    Field.TYPE_BYTES: {"type": "string", "contentEncoding": "base64"},
    Field.TYPE_BOOL: {"type": "boolean"},
    Field.TYPE_FLOAT: {"type": "number", "format": "float"},
    Field.TYPE_DOUBLE: {"type": "number", "format": "double"},
    Field.TYPE_INT32: {"type": "integer", "format": "int32"},
    Field.TYPE_UINT32: {"type": "integer", "format": "int64", "minimum": 0, "maximum": 2**32 - 1},
    Field.TYPE_UINT64: {"type": "string", "pattern": "^[0-9]+$"},  # a double cannot hold it
}
_WELL_KNOWN = {".google.protobuf.Timestamp": {"type": "string", "format": "date-time"}}
_REFUSAL = {
    "description": "Why a call was refused.",
    "type": "object",
    "required": ["code", "message"],
    "properties": {
        "code": {"type": "string", "enum": sorted(map(code_of, STATUSES))},
        "message": {"type": "string"},
    },
}
_REQUEST_ID = {
    "name": REQUEST_ID_HEADER,
    "in": "header",
    "description": "Names the call in the server's log, and comes back in the reply.",
    "schema": {"type": "string"},
}


def _reference(type_name: str) -> Json:
    return {"$ref": f"#/components/schemas/{type_name.rpartition('.')[2]}"}


def _body(type_name: str) -> Json:
    return {"content": {"application/json": {"schema": _reference(type_name)}}}


def _field(field: Field, message: DescriptorProto, comment: str = "") -> Json:
    for entry in message.nested_type:
        if field.type_name.endswith(f".{message.name}.{entry.name}"):
            return {"type": "object", "additionalProperties": _field(entry.field[1], entry)}
    one = _SCALARS[field.type] if not field.type_name else _WELL_KNOWN.get(field.type_name)
    one = one or _reference(field.type_name)
    if '"NaN"' in comment:  # JSON has no such number, and other fields refuse it
        one = {"anyOf": [one, {"type": "string", "enum": ["NaN"]}]}
    return {"type": "array", "items": one} if field.label == Field.LABEL_REPEATED else one


def _described(schema: Json, *sentences: str) -> Json:
    text = " ".join(filter(None, sentences))
    return {"description": text} | schema if text else schema


def _rivals(field: Field, message: DescriptorProto) -> str:
    """In words, since code generators make poor types of a schema that says it."""
    if not field.HasField("oneof_index") or field.proto3_optional:
        return ""
    group = (f for f in message.field if f.HasField("oneof_index"))
    names = (f"`{f.json_name}`" for f in group if f.oneof_index == field.oneof_index)
    return f"At most one of {', '.join(names)} is set."


def _schemas(file: FileDescriptorProto) -> Iterator[tuple[str, Json]]:
    comment = comments_of(file)
    for at, message in enumerate(file.message_type):
        texts = [comment(MESSAGE, at, MEMBER, index) for index in range(len(message.field))]
        properties = {
            field.json_name: _described(_field(field, message, text), text, _rivals(field, message))
            for field, text in zip(message.field, texts, strict=True)
        }
        schema = {"type": "object", "properties": properties}
        if message.name.endswith("Request"):  # a reply may gain fields, which must break no client
            schema["additionalProperties"] = False
        yield message.name, _described(schema, comment(MESSAGE, at))
    for at, enum in enumerate(file.enum_type):
        meanings = {v.name: comment(ENUM, at, MEMBER, i) for i, v in enumerate(enum.value)}
        listed = "".join(f"\n- `{name}`: {meaning}" for name, meaning in meanings.items())
        schema = {"type": "string", "enum": list(meanings)}
        yield enum.name, _described(schema, f"{comment(ENUM, at)}\n{listed}")


def _paths(file: FileDescriptorProto, files: list[FileDescriptorProto]) -> Json:
    comment, (service,) = comments_of(file), file.service
    topics = {m.name: Path(f.name).stem for f in files for m in f.message_type}
    return {
        f"/{file.package}.{service.name}/{method.name}": {
            "post": {
                "operationId": method.name,
                "tags": [topics[method.input_type.rpartition(".")[2]]],
                "description": comment(SERVICE, 0, MEMBER, index),
                "parameters": [{"$ref": "#/components/parameters/RequestId"}],
                "requestBody": {"required": True} | _body(method.input_type),
                "responses": {
                    "200": {"description": "The reply."} | _body(method.output_type),
                    "default": {"$ref": "#/components/responses/Refusal"},
                },
            }
        }
        for index, method in enumerate(service.method)
        if not method.client_streaming
    }


def describe(files: list[FileDescriptorProto]) -> str:
    (file,) = (each for each in files if each.service)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    schemas = {name: schema for each in files for name, schema in _schemas(each)}
    statuses = ", ".join(f"{code_of(name)} ({status})" for name, status in STATUSES.items())
    document = {
        "openapi": "3.1.0",
        "info": {
            "title": "Pickwise",
            "version": version,
            "description": comments_of(file)(SERVICE, 0),
        },
        "servers": [{"url": "/"}],
        "security": [{"token": []}, {}],
        "paths": _paths(file, files),
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": {"RequestId": _REQUEST_ID},
            "responses": {"Refusal": {"description": f"One of {statuses}."} | _body("Refusal")},
            "schemas": schemas | {"Refusal": _REFUSAL},
        },
    }
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"
