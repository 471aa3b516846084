"""Bad requests, made by spoiling a sound one for each method, so that they get deep inside."""

import json
import math

import numpy as np
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass

DIM = 4
_IDS = ["i1", "i2", "i3"]
_VECTORS = {"values": np.linspace(-1, 2, 3 * DIM).tolist()}
_BY_CLASS = {"0": _VECTORS, "new": {"values": [1] * DIM}}
_ATTRIBUTES = [
    {"name": "cost", "numbers": [1, 2, 3]},
    {"name": "x", "numbers": [1, 2, 3]},
    {"name": "group", "texts": ["a", "b", "a"]},
]
_ITEMS = {"ids": ["n1", "n2", "n3"], "vectors": _VECTORS, "attributes": _ATTRIBUTES}
_TERM = {"name": "margin", "prior": {"start": 1, "end": 2, "over": 5}}
_REGION = {"class_name": "0", "confidence": 0.5}
_LABELS = {
    "tags": {"tags": {"names": ["0", "1"]}},
    "number": {"number": 2.5},
    "regions": {"regions": {"counts": {"0": 2}}},
}
_SOUND = {
    "CreatePool": [
        {"pool": "new", "dim": DIM},
        {"pool": "new", "dim": DIM, "model": {"name": "m"}},
    ],
    "AddItems": [{"items": _ITEMS, "replace": True}],
    "StreamItems": [{"items": _ITEMS}],
    "RemoveItems": [{"ids": _IDS}],
    "EraseItems": [{"ids": ["n1", "i3"]}],
    "GetItems": [{"ids": _IDS, "with_vectors": True}],
    "SearchItems": [{"ids": _IDS}, {"vectors": _VECTORS}],
    "CreateCampaign": [
        {"campaign": "new", "settings": {"strategy": "auto"}},
        {"campaign": "new", "class_vectors": _BY_CLASS, "weights_from": "c"},
        {"campaign": "new", "settings": {"custom_strategy": {"terms": [_TERM]}}},
        *({"campaign": "new", "settings": {"task": task}} for task in _LABELS),
    ],
    "UpdateCampaign": [
        {"pinned_weights": {"values": {"margin": 1}}},
        {"class_vectors": {"values": _BY_CLASS}},
        {"add_class_vectors": _BY_CLASS},
        {"strategy": "uncertainty"},
    ],
    "MapClasses": [{"names": {"1": "one"}}, {"campaign": "tags", "names": {"0": "1", "1": "0"}}],
    "SplitClass": [{"class_name": "0", "into": ["0", "b"]}],
    "CloneCampaign": [{"source": "c", "campaign": "new"}],
    "CompareEmbeddings": [{"pools": ["c", "new"]}],
    "SetAsideItems": [{"ids": _IDS}, {"count": 2}, {"ids": _IDS, "release": True}],
    "SelectDisplay": [
        {"size": 2, "review": True},
        {"size": 2},
        {"max_cost": 4, "where": [{"attribute": "x", "min": 0}]},
        {"size": 2, "like_ids": _IDS},
        {"size": 2, "like_vectors": _VECTORS},
        {"size": 2, "wanted_class": "0", "within": {"ids": _IDS}},
    ],
    "RenewLease": [{"display": 1}],
    "ReleaseLease": [{"display": 1}],
    "ReplaceItem": [{"id": "i1"}],
    "TriageItems": [{"items": _ITEMS, "rate": 0.5}, {"items": _ITEMS, "threshold": 0.1}],
    "SubmitLabels": [
        {"campaign": name, "answers": [{"id": "i1", "label": label}], "final": final}
        for final in (False, True)
        for name, label in {"c": {"class_name": "0"}, **_LABELS}.items()
    ],
    "Predict": [{"ids": _IDS}, {"vectors": _VECTORS}],
    "SubmitPredictions": [
        {"ids": _IDS, "labels": ["0", "1", "0"]},
        {"ids": _IDS, "classes": ["0", "1"], "scores": {"values": [-1, 0, 1]}},
        {"ids": ["i1"], "classes": ["0", "1"], "probabilities": {"values": [0.3, 0.7]}},
        {"campaign": "tags", "ids": ["i1"], "classes": ["0"], "probabilities": {"values": [0.3]}},
        {"campaign": "number", "ids": ["i1"], "values": [{"number": 2}], "deviations": [0.5]},
        *({"campaign": task, "ids": ["i1"], "values": [label]} for task, label in _LABELS.items()),
    ],
    "SubmitRegions": [
        {"campaign": "regions", "items": [{"id": "i1", "regions": [_REGION] * 2}, {"id": "i2"}]}
    ],
    "SubmitScores": [{"ids": _IDS, "scores": [1, 2, 3]}],
}
_WORDS = """
c new i1 i2 n1 0 1 -1 nan 1e999 cost x y group margin diversity balance committee travel
similarity isolation label auto flat rl-discrete rl-continuous random maxmin top sample farthest
class tags number regions platform-score region-doubt deviation
frozen q-discrete q-continuous 森 ٣ ../c %s{0} wanted =1+1 <b> * 99999999999999999999
"""
_TEXTS = ["", " ", "\0", "a\r\nb", "x" * 257, "森" * 3000, *_WORDS.split()]
_NUMBERS = [0, 1, -1, 0.5, 1e-45, 1e-320, 999, 1e15, -1e15, 3e38, math.nan, math.inf, -math.inf]
_WHOLE = [0, 1, 2, 7, 1000, 20_000, 100_001, 2**31 - 1, 2**31, 2**32 - 1]
_VALUES = {
    Field.TYPE_STRING: _TEXTS,
    Field.TYPE_BYTES: [b"", b"abc", b"\xff" * 48, b"\0" * 48, b"\x7f" * 16, b"\x01\0\0\0" * 12],
    Field.TYPE_BOOL: [False, True],
    Field.TYPE_ENUM: [0, 1, 2, -1, 99],
    Field.TYPE_FLOAT: _NUMBERS,
    Field.TYPE_DOUBLE: [*_NUMBERS, 1e300, 1.7e308],
    Field.TYPE_INT32: [0, 1, -1, 7, 1_000_001, 2**31 - 1, -(2**31)],
    Field.TYPE_UINT32: _WHOLE,
    Field.TYPE_UINT64: [*_WHOLE, 2**63, 2**64 - 1],
}
_JSON = [None, True, -1, 2**70, 1.5, "", "NaN", "\ud800", "i1", [], [[]], [None], {}, {"": {}}]


def spoiled_message(method, rng):
    """One that parses. It may still be sound, which tests the calls after it."""
    kind = method.input_type
    names = {name: "c" for name in ("pool", "campaign") if name in kind.fields_by_name}
    if "campaign" in names and rng.random() < 0.3:  # each of the other tasks has a campaign
        names["campaign"] = rng.choice(list(_LABELS))
    fields = names | rng.choice(_SOUND.get(method.name, [{}]))
    message = json_format.ParseDict(fields, GetMessageClass(kind)())
    for _ in range(rng.randint(1, 3) if kind.fields else 0):
        _spoil(message, rng)
    return message


def _spoil(message, rng):
    fields = list(message.DESCRIPTOR.fields)
    # A wrong name is refused at the door, and a nested message has more to spoil.
    odds = [0.3 if f.name in ("pool", "campaign") else 4 if f.message_type else 1 for f in fields]
    (field,) = rng.choices(fields, odds)
    held, inner = getattr(message, field.name), field.message_type
    if rng.random() < 0.1:
        message.ClearField(field.name)
    elif inner and inner.GetOptions().map_entry:
        if (value := inner.fields_by_name["value"]).message_type:
            _spoil(held[rng.choice([*sorted(held), rng.choice(_TEXTS)])], rng)
        else:
            held[rng.choice(_TEXTS)] = rng.choice(_VALUES[value.type])
    elif inner and field.is_repeated:
        if not held or rng.random() < 0.3:
            held.extend([held[0]] if held else [GetMessageClass(inner)()])
        _spoil(rng.choice(held), rng)
    elif inner:
        _spoil(held, rng)
    elif field.is_repeated:
        start, value = rng.randint(0, len(held)), rng.choice(_VALUES[field.type])
        stop = rng.choice([start, start + 1, len(held)])
        changed = list(held)
        changed[start:stop] = [value] * rng.choice([0, 1, len(changed[start:stop])])
        held[:] = changed
    else:
        setattr(message, field.name, rng.choice(_VALUES[field.type]))


def spoiled_bytes(data, rng):
    at = rng.randint(0, len(data))
    return rng.choice(
        [data[:at], data[:at] + rng.randbytes(1) + data[at + 1 :], data + data, rng.randbytes(at)]
    )


def spoiled_json(text, rng):
    """With a value of the wrong type somewhere."""

    def spoil(value):
        if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
            return rng.choice(_JSON)
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = spoil(value[key])
        return value

    return json.dumps(spoil(json.loads(text)))
