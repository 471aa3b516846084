"""A real Dask scheduler and workers on loopback, each in its own process."""

import sys

from .processes import Process, free_port

_QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Scheduler(Process):
    def __init__(self, folder):
        port = free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        command = [sys.executable, "-m", "dask", "scheduler", "--port", port, *_QUIET]
        super().__init__(command, folder / "scheduler.log")

    def is_ready(self):
        return "Scheduler at" in self.output


class Worker(Process):
    def __init__(self, folder, scheduler, name, *flags, env=None):
        command = [sys.executable, "-m", "dask", "worker", scheduler.address, "--name", name]
        command += ["--nthreads", 1, "--no-nanny", "--local-directory", folder, *_QUIET, *flags]
        super().__init__(command, folder / f"{name}.log", env, folder)

    def is_ready(self):
        return "Registered to" in self.output
