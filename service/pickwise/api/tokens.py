"""Bearer tokens: who holds each, and how they are read from a file or a header."""

import base64
import hashlib
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from pickwise.errors import InvalidError, ServiceError, listed


class UnauthenticatedError(ServiceError):
    status = "UNAUTHENTICATED"


class Role(StrEnum):
    ADMIN = "admin"
    REVIEWER = "reviewer"
    LABELLER = "labeller"
    READ_ONLY = "read-only"
    METRICS = "metrics"


@dataclass(frozen=True)
class Scope:
    pools: frozenset[str] = frozenset()
    campaigns: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Holder:
    """`name` stands for the token in logs. Without a scope, the role applies everywhere."""

    name: str
    role: Role = Role.ADMIN
    scope: Scope | None = None


_ANYONE = Holder("anyone")


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


class Tokens:
    """With no tokens, anyone is an admin."""

    def __init__(self, secrets: Iterable[tuple[str, Holder]] = ()) -> None:
        # Keyed by digest, so that the time a look-up takes says nothing about a secret.
        self._holders: dict[bytes, Holder] = {}
        for secret, holder in secrets:
            if not re.fullmatch(r"[!-~]+", secret):
                raise InvalidError(
                    f"the secret of token {holder.name!r} must be printable ASCII with no spaces"
                )
            other = self._holders.setdefault(_digest(secret), holder)
            if other is not holder:
                raise InvalidError(f"tokens {other.name!r} and {holder.name!r} share a secret")

    @property
    def required(self) -> bool:
        return bool(self._holders)

    def holder(self, token: str) -> Holder:
        if not self._holders:
            return _ANYONE
        if not token:
            raise UnauthenticatedError(
                "this server needs a token: send the header 'authorization: Bearer TOKEN'"
            )
        holder = self._holders.get(_digest(token))
        if holder is None:
            raise UnauthenticatedError("this server does not know the token")
        return holder


def token_in(authorization: str) -> str:
    """The token of a Bearer header, or the password of a Basic one, which a browser can send."""
    scheme, _, value = authorization.strip().partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(value).decode().partition(":")[2]
        except ValueError:
            return ""
    return value.strip() if scheme.lower() == "bearer" else ""


def parse_tokens(text: str) -> list[tuple[str, Holder]]:
    """Reads TOML with a table for each token. No refusal quotes a value, which may be a secret."""
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InvalidError(f"the tokens file is not valid TOML: {error}") from error
    if not tables:
        raise InvalidError("the tokens file holds no token")
    if not all(isinstance(table, dict) for table in tables.values()):
        raise InvalidError("each token in the tokens file must be a table under a line [NAME]")
    return [_parse_token(name, table) for name, table in tables.items()]


def _parse_token(name: str, table: dict[str, Any]) -> tuple[str, Holder]:
    # A misspelt `pools` would otherwise leave the token without a scope.
    if unknown := table.keys() - {"secret", "role", "pools", "campaigns"}:
        raise InvalidError(
            f"token {name!r} has {listed(sorted(unknown))}; the keys are secret, role, pools and"
            " campaigns"
        )
    if not isinstance(table.get("secret"), str):
        raise InvalidError(f"token {name!r} needs a secret, in quotes")
    if table.get("role") not in list(Role):
        raise InvalidError(f"token {name!r} needs a role: one of {', '.join(Role)}")
    scope = {key: table[key] for key in ("pools", "campaigns") if key in table}
    for key, names in scope.items():
        if not isinstance(names, list) or not all(isinstance(each, str) for each in names):
            raise InvalidError(f"the {key} of token {name!r} must be a list of names")
    if scope and table["role"] == Role.METRICS:
        raise InvalidError(f"token {name!r} cannot have a scope: the metrics cover every campaign")
    limited = Scope(**{key: frozenset(names) for key, names in scope.items()}) if scope else None
    return table["secret"], Holder(name, Role(table["role"]), limited)
