"""A real PostgreSQL server, with its data in a folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest

# Debian keeps the server's programs off the path.
_DEBIAN = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
_INITDB = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *map(str, _DEBIAN)]))

needs_postgres = pytest.mark.skipif(
    not (_INITDB or os.environ.get("HEADRACE_TEST_POSTGRES")), reason="PostgreSQL is not installed"
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, *settings):
        """Each of `settings` is like `fsync=off`."""
        self._settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "max_connections=300", *settings]
        self._programs = Path(_INITDB).resolve().parent
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
        self._options = {"cwd": "/"} | ({"user": "nobody"} if os.getuid() == 0 else {})
        self.folder = Path(tempfile.mkdtemp(prefix="headrace-postgres-"))
        if "user" in self._options:
            shutil.chown(self.folder, "nobody")
        self.port = free_port()
        make = [self._programs / "initdb", "--auth=trust", "--username=headrace", "--encoding=UTF8", "--no-sync"]
        subprocess.run([*make, "--no-locale", self.folder / "data"], check=True, capture_output=True, **self._options)
        self.start()

    def start(self):
        settings = [f"--{setting}" for setting in (f"port={self.port}", *self._settings)]
        with (self.folder / "log").open("a") as log:
            command = [self._programs / "postgres", "-D", self.folder / "data", *settings]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._options)
        while not self._answers():
            time.sleep(0.02)

    def crash(self):
        """With no checkpoint, so the next start recovers from its log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)

    def url(self, name):
        return f"postgresql://headrace@127.0.0.1:{self.port}/{name}"

    def new_database(self, options=""):
        """Gives its URL."""
        name = f"test_{uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True
        return False
