"""Messages as the bodies of requests and replies."""

import json
import re
from collections import Counter
from typing import Any

import numpy as np
from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from pickwise.errors import InvalidError, listed
from pickwise_client.v1.pools_pb2 import Vectors

JSON, PROTO = "application/json", "application/proto"
_NESTED: dict[type, str] = {list: "a list", dict: "an object"}
_BASE64 = re.compile(r"[A-Za-z0-9+/_\r\n-]*={0,2}\s*")


def decode(body: bytes, kind: Descriptor, media_type: str) -> Message:
    message = GetMessageClass(kind)()
    try:
        if media_type == PROTO:
            message.ParseFromString(body)
        else:
            fields = json.loads(body or b"{}", object_pairs_hook=_without_repeats)
            _check_object(fields, kind, kind.name)
            json_format.ParseDict(fields, message)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidError(f"the body is not valid JSON: {error}") from error
    except (DecodeError, json_format.ParseError, ValueError, OverflowError) as error:
        raise InvalidError(f"the body is not a valid {kind.name}: {error}") from error
    return message


def encode(message: Message, media_type: str) -> bytes:
    if media_type == PROTO:
        return message.SerializeToString()
    fields = json_format.MessageToDict(message, always_print_fields_with_no_presence=True)
    _unpack_vectors(message, fields)
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        name = Counter(name for name, _ in pairs).most_common(1)[0][0]
        raise InvalidError(f"the key {listed([name])} comes twice in one object")
    return fields


def _check_object(fields: Any, kind: Descriptor, path: str) -> None:
    """Refuses what protobuf's parser would quietly misread, such as `[]` for an empty message."""
    if not isinstance(fields, dict):
        raise InvalidError(f"{path} must be a JSON object")
    for name, value in fields.items():
        field = next((f for f in kind.fields if name in (f.json_name, f.name)), None)
        if field is None:
            known = listed(f.json_name for f in kind.fields) or "none"
            raise InvalidError(f"{path} has no field {listed([name])}; its fields are {known}")
        if name != field.name and field.name in fields:
            raise InvalidError(f"{path} has both {name!r} and {field.name!r}")
        if value is not None:
            _check_field(value, field, f"{path}.{name}")


def _check_field(value: Any, field: FieldDescriptor, path: str) -> None:
    values = [value]
    if field.message_type and field.message_type.GetOptions().map_entry:
        if not isinstance(value, dict):
            raise InvalidError(f"{path} must be a JSON object")
        values, field = list(value.values()), field.message_type.fields_by_name["value"]
    elif field.is_repeated:
        if not isinstance(value, list):
            raise InvalidError(f"{path} must be a list")
        values = value
    if field.message_type:
        for index, one in enumerate(values):
            _check_object(
                one, field.message_type, f"{path}[{index}]" if field.is_repeated else path
            )
        return
    expected, types = _scalar(field)
    if not set(map(type, values)) <= types:
        wrong = next(one for one in values if type(one) not in types)
        found = _NESTED.get(type(wrong)) or json.dumps(wrong)[:60]
        raise InvalidError(f"{path} has {found} where {expected} should be")
    if field.type == field.TYPE_BYTES and not all(map(_BASE64.fullmatch, values)):
        raise InvalidError(f"{path} is not base64")
    if field.enum_type:
        names = list(field.enum_type.values_by_name)
        if any(isinstance(one, str) and one not in names for one in values):
            raise InvalidError(f"{path} must be one of {listed(names)}")


def _scalar(field: FieldDescriptor) -> tuple[str, set[type]]:
    match field.cpp_type:
        case field.CPPTYPE_STRING:
            return "a string", {str}
        case field.CPPTYPE_BOOL:
            return "true or false", {bool}
        case field.CPPTYPE_ENUM:
            return "a name", {str, int}
    return "a number", {int, float, str}


def _unpack_vectors(message: Message, fields: dict[str, Any]) -> None:
    """Whoever asks for JSON wants numbers that they can read."""
    if isinstance(message, Vectors):
        shortest = np.frombuffer(message.packed, "<f4").astype("S16").astype(float)
        del fields["packed"]
        fields["values"] = shortest.tolist()
        return
    for field, value in message.ListFields():
        if isinstance(value, Message):
            _unpack_vectors(value, fields[field.json_name])
