"""Checks what a deployment would run against the real programs' own options."""

import subprocess

from distributed.cli import dask_scheduler, dask_worker

from pickwise.cli.serve import serve
from support.docs import ROOT

DEPLOY = ROOT / "deploy"
SETTINGS = {option.envvar for option in serve.params} | {"PICKWISE_TOKEN"}


def output_of(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def dask_options(command):
    """What `dask scheduler` or `dask worker` makes of a command line. It starts nothing."""
    dask, name, *arguments = command
    assert dask == "dask"
    program = {"scheduler": dask_scheduler, "worker": dask_worker}[name].main
    return program.make_context(name, arguments).params
