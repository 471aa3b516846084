"""Turns the options for memory, device and cluster into what the engine takes."""

import os
import re
from pathlib import Path

import click
import torch

from pickwise.pool.executor import Executor, LocalExecutor

_USUAL_SHARE = 0.6
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_limit(text: str | None) -> float:
    if text is None:
        available = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        container = _CGROUP_LIMIT.read_text().strip() if _CGROUP_LIMIT.exists() else ""
        return _USUAL_SHARE * min(available, int(container) if container.isdigit() else available)
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([MGT])(i?)B?", text, re.IGNORECASE)
    if not match:
        raise click.BadParameter(
            "must be a size such as 500MB or 8GiB", param_hint="--memory-limit"
        )
    return float(
        float(match[1]) * (1024 if match[3] else 1000) ** (2 + "MGT".index(match[2].upper()))
    )


def use_device(name: str) -> None:
    try:
        torch.ones(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise click.BadParameter(
            f"torch cannot use {name!r}: {error}", param_hint="--device"
        ) from error
    os.environ["PICKWISE_DEVICE"] = name


def open_executor(scheduler: str | None) -> Executor:
    if scheduler is None:
        return LocalExecutor()
    try:
        from pickwise.pool.dask_executor import DaskExecutor
    except ImportError as error:
        raise click.UsageError(
            "--dask-scheduler needs the extra `dask`: pip install '.[dask]' in the repository"
        ) from error
    return DaskExecutor(scheduler)
