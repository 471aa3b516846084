"""Has Redis write its files anew. Until it does, they hold what has been deleted."""

import time
from typing import Any

import redis

from pickwise.errors import UnavailableError

_POLL_SECONDS = 0.02
_BUSY = "aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress"
_BY_HAND = "run BGREWRITEAOF, and BGSAVE if it keeps a dump"


def rewrite_files(node: Any) -> str:
    """Returns what is left for an operator to do, if anything is."""
    try:
        info = node.info()
        if info["aof_enabled"]:
            _run(node, "BGREWRITEAOF", "aof_last_bgrewrite_status")
        if info.get("rdb_saves") or node.config_get("save")["save"]:
            _run(node, "BGSAVE", "rdb_last_bgsave_status")
    except (redis.ResponseError, KeyError) as error:
        node.ping()  # it may be refusing every command
        return (
            f"Redis's files may still hold the data, since it refused to rewrite them ({error})."
            f" On it and on each of its replicas, {_BY_HAND}, or ask its provider to."
        )
    if info.get("connected_slaves"):
        return f"The files of Redis's replicas may still hold the data. On each, {_BY_HAND}."
    return ""


def _run(node: Any, command: str, status: str) -> None:
    """A run that is already under way began too early to count."""
    while True:
        before = _when_idle(node)
        try:
            node.execute_command(command)
            break
        except redis.ResponseError as error:
            if "in progress" not in str(error) and "is active" not in str(error):
                raise
            time.sleep(_POLL_SECONDS)
    after = _when_idle(node)
    if after[status] != "ok" or after.get("run_id") != before.get("run_id"):
        raise UnavailableError(f"Redis did not finish {command}: its log says why")


def _when_idle(node: Any) -> dict[str, Any]:
    while True:
        info: dict[str, Any] = node.info()
        if not any(map(info.get, _BUSY)):
            return info
        time.sleep(_POLL_SECONDS)
