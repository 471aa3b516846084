"""How a file of vectors says which model made them, for the pool that it is imported into."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from google.protobuf import json_format

from pickwise.errors import InvalidError
from pickwise_client import EmbeddingModel

_KEY = b"pickwise.embedding_model"


def lasting_name(name: str) -> str:
    """A folder's name must still hold from another working directory."""
    return str(Path(name).resolve()) if Path(name).is_dir() else name


def footer_for(model: EmbeddingModel) -> dict[bytes, str]:
    return {_KEY: json_format.MessageToJson(model, indent=None)}


def model_of(path: Path) -> EmbeddingModel | None:
    try:
        stated = (pq.read_metadata(path).metadata or {}).get(_KEY)
    except pa.ArrowException, OSError:  # another format, or a fault that the reader will name
        return None
    if stated is None:
        return None
    try:
        return json_format.Parse(stated, EmbeddingModel(), ignore_unknown_fields=True)
    except (json_format.ParseError, ValueError) as error:
        raise InvalidError(f"{path} names its model in a form that cannot be read") from error
