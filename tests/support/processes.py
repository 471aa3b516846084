"""Real servers on loopback, each in a process that a test can kill."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import redis

PICKWISE = str(Path(sys.executable).with_name("pickwise"))
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
    return result


class Process:
    """Keeps its ports when started again. Its output is appended to the file `log`."""

    def __init__(self, command, log, env=None, cwd=None):
        self.command, self.log, self.env, self.cwd = [*map(str, command)], log, env or {}, cwd
        self.process = None

    def is_ready(self):
        raise NotImplementedError

    @property
    def output(self):
        """Since the last start."""
        return self.log.read_bytes()[self._began_at :].decode()

    def start(self):
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._began_at = log.tell()
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, env=os.environ | self.env, cwd=self.cwd
            )
        try:
            wait_until(lambda: self.process.poll() is not None or self.is_ready(), 180)
            assert self.process.poll() is None, self.output
        except BaseException:
            self.kill()
            raise
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.kill()


class Redis(Process):
    def __init__(self, folder, *settings):
        assert shutil.which("redis-server"), "these tests need redis-server on the PATH"
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--dir", folder]
        super().__init__([*command, "--save", "", *(settings or DURABLE)], folder / "redis.log")

    def is_ready(self):
        return "Ready to accept connections" in self.output

    def connect(self):
        return redis.Redis.from_url(self.url)


class Server(Process):
    """`pickwise serve`, with its data in `folder`/data."""

    def __init__(self, folder, *flags, env=None, cwd=None):
        self.data_dir = folder / "data"
        self.address, self.http = (f"127.0.0.1:{free_port()}" for _ in range(2))
        command = [PICKWISE, "serve", "--listen", self.address, "--http-listen", self.http]
        log = folder / f"server-{self.address.rpartition(':')[2]}.log"
        super().__init__([*command, "--data-dir", self.data_dir, *flags], log, env, cwd)

    def is_ready(self):
        return re.search("Serving gRPC", self.output)
