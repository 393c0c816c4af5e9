"""The whole cluster: PostgreSQL, S3, Ray's head and two servers on the hub, and Ray nodes on machines of their own."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from threading import Event, Lock, Thread

import httpx
import psutil

from tests.cluster.network import HUB, OWN, Machine, Network
from tests.support.commands import state
from tests.support.postgres import Postgres
from tests.support.s3 import running_s3
from tests.support.servers import Server, until

HEAD = f"{HUB}:6379"
NODE_TIMEOUT_SECONDS = 8
# A task names a node as its cluster to run there.
RESOURCES = {name: {name: 1} for name in ("node1", "node2", "node3")} | {"whole-node": {"CPU": 2}}
_KEPT_VARIABLES = ("PATH", "LANG", "LD_LIBRARY_PATH", "TMPDIR")


class Ray:
    """`headrace ray`, which is started again when it exits, as systemd would."""

    def __init__(self, launcher, arguments, environment, log):
        command = [sys.executable, "-P", "-m", "headrace", "ray", "--object-store-memory=80000000", *arguments]
        self._command, self._environment, self._log = [*launcher, *command], environment, log
        self._closing, self._starting = Event(), Lock()
        self._start()
        self._supervisor = Thread(target=self._supervise, daemon=True)
        self._supervisor.start()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def processes(self):
        first = psutil.Process(self.process.pid)
        return [first, *first.children(recursive=True)]

    def terminate(self):
        """For good."""
        self._closing.set()
        next(each for each in self.processes() if each.cmdline()[0] == sys.executable).terminate()
        self._supervisor.join()

    def close(self):
        with self._starting:
            self._closing.set()
            if self._supervisor.is_alive():
                self.kill()
        self._supervisor.join()

    def _start(self):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                self._command, env=self._environment, cwd="/", stdout=log, stderr=log, start_new_session=True
            )

    def _supervise(self):
        while True:
            self.process.wait()
            self.kill()
            self._closing.wait(0.5)
            with self._starting:
                if self._closing.is_set():
                    return
                self._start()


class Cluster:
    def __init__(self, folder, **settings):
        """`settings` are variables for the servers."""
        self.folder, self.shared = folder, folder / "shared"
        self.network = Network(folder)
        self.machines = {f"node{number}": Machine(self.network, number) for number in (1, 2, 3)}
        for made in (self.shared, folder / "s3"):
            made.mkdir()
        with ExitStack() as self._parts:
            self.s3 = self._parts.enter_context(running_s3(folder / "s3", HUB))
            self.environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
            self.environment |= self.s3.variables | {"HOME": str(OWN), "RAY_AUTH_TOKEN": "dummy"}
            head = ["--head", "--port=6379", f"--node-ip-address={HUB}", "--num-cpus=0", f"--temp-dir={OWN}/ray"]
            self.head = self._ray("head", [], head)
            self.nodes = {name: self.start_node(name) for name in ("node1", "node2")}
            self.postgres = self._parts.enter_context(closing(Postgres()))
            self._settings = settings | {
                "HEADRACE_DATABASE": self.postgres.new_database(),
                "HEADRACE_SHARED": str(self.shared),
                "HEADRACE_TABLES": f"s3://{self.s3.bucket}/tables",
                "HEADRACE_HOST": HUB,
                "HEADRACE_RAY": HEAD,
                "HEADRACE_RAY_RESOURCES": json.dumps(RESOURCES),
                "HEADRACE_NODE_TIMEOUT_SECONDS": str(NODE_TIMEOUT_SECONDS),
            }
            self.servers = [self._server(f"server{number}") for number in (1, 2)]
            with ThreadPoolExecutor() as pool:
                list(pool.map(Server.start, self.servers))
            self.await_nodes()
            self._parts = self._parts.pop_all()

    def close(self):
        self._parts.close()

    def start_node(self, name, *hidden):
        machine = self.machines[name]
        offers = ["--num-cpus=2", f"--resources={json.dumps({name: 100})}"]
        arguments = [f"--address={HEAD}", f"--node-ip-address={machine.address}", *offers]
        return self._ray(name, machine.launcher(*hidden), arguments, NODE_NAME=name)

    def await_nodes(self):
        """Until each has run a task."""
        server = self.leader()
        tasks = [on(name, server.script(name, max_retries=-1)) for name in self.nodes]
        assert state(server.run(server.create(*tasks))) == "SUCCESS"

    def leader(self):
        return until(lambda: next((each for each in self.servers if role(each) == "leader"), None))

    def follower(self):
        return until(lambda: next((each for each in self.servers if role(each) == "follower"), None))

    def _ray(self, name, launcher, arguments, **variables):
        ray = Ray(launcher, arguments, self.environment | variables, self.folder / f"{name}.log")
        return self._parts.enter_context(closing(ray))

    def _server(self, name):
        (self.folder / name).mkdir()
        server = self._parts.enter_context(closing(Server(self.folder / name)))
        own = {key: server.environment[key] for key in ("HEADRACE_USER", "HEADRACE_ADMIN_TOKEN")}
        server.home = server.project.home = self.network.private / name
        server.environment.clear()
        server.environment |= self.environment | self._settings | own | {"HEADRACE_HOME": str(server.home)}
        return server


def role(server):
    with suppress(httpx.TransportError):
        return server.http.get("/healthz", timeout=1).headers.get("X-Headrace-Role")
    return None


def on(name, task):
    return task | {"existing_cluster_id": name}


def of_module(ancestor, module):
    found = []
    with suppress(psutil.NoSuchProcess):
        found += [each for each in psutil.Process(ancestor.pid).children(True) if module in " ".join(each.cmdline())]
    return found


@contextmanager
def paused(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)
