"""Files in the data folder. Names come from the service, never from a caller.

data/<uid>/   what a pool's or campaign's log names: written once, synced, never changed
cache/<uid>/  what can be worked out again
"""

import contextlib
import errno
import io
import os
import shutil
import tempfile
import uuid
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np
from google.protobuf.message import Message

from pickwise.arrays import Array
from pickwise.errors import DamagedError, ExhaustedError, GoneError, ServiceError, UnavailableError
from pickwise.store.base import check_format
from pickwise.store.records import parse

ARRAYS_VERSION = 1
_ARRAYS_MAGIC = b"PWARRAYS"
_scratch: set[Path] = set()


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A data folder that is deleted afterwards, so that nothing in it need wait for the disk."""
    with tempfile.TemporaryDirectory(prefix="pickwise-", ignore_cleanup_errors=True) as name:
        _scratch.add(root := Path(name).resolve())
        try:
            yield root
        finally:
            _scratch.remove(root)


def is_scratch(root: Path) -> bool:
    return root in _scratch


def sync_folder(folder: Path) -> None:
    if not hasattr(os, "O_DIRECTORY"):  # Windows cannot open a folder
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def read_errors(name: str | Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        path = Path(name)
        raise GoneError(
            f"{Path(*path.parts[-3:])} is missing from the data folder; every replica and worker"
            " must share that folder",
            path.parent.name,
            path.name,
        ) from error
    except OSError as error:
        raise UnavailableError(f"cannot read {Path(name).name}: {error.strerror}") from error


@contextlib.contextmanager
def _write_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        kind = ExhaustedError if full else UnavailableError
        raise kind(f"cannot write to the data folder: {error.strerror}") from error


@contextlib.contextmanager
def reading(path: Path) -> Iterator[io.BufferedReader]:
    with read_errors(path), path.open("rb") as file:
        yield file


def _checksum(head: bytes, file: BinaryIO) -> bytes:
    """Of the head and the rest of the file."""
    checksum = zlib.crc32(head)
    while block := file.read(2**18):
        checksum = zlib.crc32(block, checksum)
    return checksum.to_bytes(4, "little")


def _save_arrays(file: BinaryIO, arrays: Mapping[str, Array]) -> None:
    """A version, a checksum, then the names and each array in NumPy's format, with no pickle."""
    head = _ARRAYS_MAGIC + ARRAYS_VERSION.to_bytes(4, "little")
    file.write(head + bytes(4))
    for array in (np.array(list(arrays)), *arrays.values()):
        np.save(file, array, allow_pickle=False)
    file.seek(16)
    checksum = _checksum(head, file)
    file.seek(12)
    file.write(checksum)


def encode_arrays(arrays: Mapping[str, Array]) -> bytes:
    file = io.BytesIO()
    _save_arrays(file, arrays)
    return file.getvalue()


def decode_arrays(data: bytes, what: str) -> dict[str, Array]:
    return _load_arrays(io.BytesIO(data), what)


def _load_arrays(file: BinaryIO, what: str) -> dict[str, Array]:
    """Reads the file twice, which is quicker than holding a second copy of it."""
    head, stated = file.read(12), file.read(4)
    if stated != _checksum(head, file):
        raise DamagedError(f"{what} is damaged")
    check_format(what, int.from_bytes(head[8:], "little"), ARRAYS_VERSION)
    file.seek(16)
    return {str(name): np.load(file) for name in np.load(file)}


def read_arrays(path: Path) -> dict[str, Array]:
    with reading(path) as file:
        return _load_arrays(file, str(Path(*path.parts[-3:])))


def encode_message(message: Message) -> bytes:
    return encode_arrays({"message": np.frombuffer(message.SerializeToString(), np.uint8)})


def read_message[Kind: Message](kind: type[Kind], path: Path) -> Kind:
    return parse(kind, read_arrays(path)["message"].tobytes(), str(Path(*path.parts[-3:])))


@dataclass(frozen=True)
class Folder:
    """The files of one pool or campaign."""

    root: Path
    uid: str
    sources: tuple[str, ...] = ()  # files in data/ without which nothing more may be cached

    @cached_property
    def data(self) -> Path:
        return self.root / "data" / self.uid

    @property
    def cache(self) -> Path:
        return self.root / "cache" / self.uid

    @property
    def exists(self) -> bool:
        return self.data.exists() or self.cache.exists()

    def write(
        self,
        suffix: str,
        *parts: bytes | memoryview,
        tag: str = "",
        check: Callable[[], None] = lambda: None,
        sync_later: bool = False,
    ) -> str:
        """Writes a new file durably, and returns its name: 32 hex digits that end with `tag`.

        `check` runs while the file exists but is empty. So whoever makes it fail and then sweeps
        the folder either finds the file, or keeps it from being written. With `sync_later`, the
        name is durable only after `sync`, which several files can then share.
        """
        path = self.data / f"{uuid.uuid4().hex[: 32 - len(tag)]}{tag}{suffix}"
        durable = not is_scratch(self.root)
        try:
            with _write_errors():
                if not self.data.exists():
                    self.root.mkdir(parents=True, exist_ok=True, mode=0o700)
                    self.data.mkdir(parents=True, exist_ok=True)
                    if durable:
                        sync_folder(self.data.parent)
                        sync_folder(self.root)
                with path.open("xb") as file:
                    check()
                    file.writelines(parts)
                    if durable:
                        file.flush()
                        os.fsync(file.fileno())
            if not sync_later:
                self.sync()
        except ServiceError:
            with contextlib.suppress(OSError):
                path.unlink()
            raise
        return path.name

    def sync(self) -> None:
        """A folder that has just been deleted needs none, and its log will say so."""
        with _write_errors(), contextlib.suppress(FileNotFoundError):
            if not is_scratch(self.root):
                sync_folder(self.data)

    def cached(self, name: str) -> dict[str, Array] | None:
        try:
            return read_arrays(self.cache / name)
        except ServiceError:
            return None

    def keep(self, name: str, arrays: Mapping[str, Array]) -> None:
        """Caches arrays if there is room; a reader sees the whole file or none."""
        if is_scratch(self.root):  # no later start will want them
            return
        partial = self.cache / f"{uuid.uuid4().hex}.partial"
        with contextlib.suppress(OSError):
            try:
                self.cache.mkdir(parents=True, exist_ok=True)
                with partial.open("w+b") as file:
                    for source in self.sources:  # only now, as `write` explains
                        (self.data / source).stat()
                    _save_arrays(file, arrays)
                partial.replace(self.cache / name)
            finally:
                partial.unlink(missing_ok=True)

    def delete(self) -> None:
        shutil.rmtree(self.data, ignore_errors=True)
        shutil.rmtree(self.cache, ignore_errors=True)
