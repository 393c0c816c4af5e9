"""A bridge inside the isolated namespace, and machines on it, each with a network and folders of its own."""

import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

from tests.cluster.isolation import OWN_PROCESSES, is_isolated

HUB = "10.9.0.1"
"""The machine of the tests themselves."""
OWN = Path("/run/own")
"""Each machine has another folder at this path."""
METADATA = "169.254.169.254"
_ACTOR_PORTS = "10002-19999"


def run(*command):
    subprocess.run(list(map(str, command)), check=True)


def ip(words):
    run("ip", *words.split())


class Network:
    def __init__(self, folder):
        if not is_isolated():
            raise RuntimeError("Ray must have no route out. Run this through `python -m tests.cluster.isolation`.")
        self.private = folder / "machines"
        """What no other machine sees."""
        (self.private / "hub").mkdir(parents=True)
        OWN.mkdir()
        run("mount", "--bind", self.private / "hub", OWN)
        (folder / "hosts").write_text(
            f"127.0.0.1 localhost {socket.gethostname()}\n{METADATA} metadata.google.internal\n"
        )
        run("mount", "--bind", folder / "hosts", "/etc/hosts")
        ip("link add bridge0 address 02:00:00:00:00:01 up type bridge")
        ip(f"address add {HUB}/24 dev bridge0")
        ip(f"address add {METADATA}/32 dev lo")
        self.web_calls = []
        """Port 80 of the hub is also that of the clouds' metadata address, here. It only takes notes."""
        Thread(target=self._note_calls, args=(socket.create_server(("", 80)),), daemon=True).start()

    def _note_calls(self, listener):
        while True:
            connection, (caller, _) = listener.accept()
            with connection, suppress(OSError):
                self.web_calls.append(call := [caller, connection.getsockname()[0]])
                connection.settimeout(1)
                call.append(connection.recv(200))


class Machine:
    def __init__(self, network, number):
        self.name, self.address = f"node{number}", f"10.9.0.{10 + number}"
        self._private = network.private
        self.folder = network.private / self.name
        self.folder.mkdir()
        self._inside = ["nsenter", f"--net=/run/netns/{self.name}"]
        ip(f"netns add {self.name}")
        ip(f"link add {self.name} up master bridge0 type veth peer name eth0 netns {self.name}")
        for words in ("link set lo up", "link set eth0 up", f"address add {self.address}/24 dev eth0"):
            self._ip(words)
        self._ip(f"route add {METADATA} via {HUB}")

    def launcher(self, *hidden):
        """When the command ends or is killed, so does every other process of the machine."""
        script = f'mount --bind "$1" {OWN}; shift; while [ "$1" != -- ]; do mount -t tmpfs tmpfs "$1"; shift; done'
        folders = map(str, (self.folder, self._private, *hidden))
        shell = ["sh", "-ec", f'{script}; shift; "$@"; exit', "-", *folders, "--"]
        return [*self._inside, "unshare", *OWN_PROCESSES, *shell]

    @contextmanager
    def cut_off(self):
        ip(f"link set {self.name} nomaster")
        try:
            yield
        finally:
            ip(f"link set {self.name} master bridge0")

    @contextmanager
    def cut_off_from_leaders(self):
        """It still reaches Ray's head, so it does not notice, and its tasks go on."""
        rule = f"to {HUB} ipproto tcp sport {_ACTOR_PORTS} blackhole"
        self._ip(f"rule add {rule}")
        try:
            yield
        finally:
            self._ip(f"rule delete {rule}")

    def _ip(self, words):
        run(*self._inside, "ip", *words.split())
