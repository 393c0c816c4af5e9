"""Clients keep the cluster busy while each of its parts fails. HEADRACE_TEST_TASKS says how many tasks they ask for.

Each fault strikes a witness: a task that is running at that moment, and whose fate the test knows.
"""

import os
import signal
import time
from contextlib import contextmanager, suppress
from copy import deepcopy
from itertools import cycle
from math import ceil
from threading import Event, Thread

import httpx
import pytest

from tests.cluster.evidence import PROMISES, Evidence, is_given_up
from tests.cluster.parts import on, paused, role
from tests.support.servers import unique, until

TASKS = int(os.environ.get("HEADRACE_TEST_TASKS", 140))
ROUNDS = 1 + TASKS // 1000
CHAIN = 5
CLIENTS = 4

TASK = """
import os, random, sys, time
marks, attempt_id, upstream, gate = sys.argv[1:]
def mark(kind, detail="-"):
    with open(marks, "a") as file:
        file.write(f"{kind} {attempt_id} {detail}\\n")
mark("start", os.environ["NODE_NAME"])
if upstream != "-":
    mark("read", dbutils.jobs.taskValues.get(upstream, "by"))
time.sleep(random.Random(attempt_id).choice([0, 0.1, 0.5, 1]))
while gate != "-" and not os.path.exists(gate):
    time.sleep(0.05)
dbutils.jobs.taskValues.set("by", attempt_id)
mark("end")
"""


class Trial:
    def __init__(self, cluster, folder):
        self.cluster, self._folder = cluster, folder
        self._marks = folder / "marks"
        self._marks.touch()
        self.acknowledged = []
        self._servers = cycle(cluster.servers)
        self._jobs = []
        self.chain = self._job(*(self._task(number) for number in range(CHAIN)))
        every_ten_seconds = {"quartz_cron_expression": "0/10 * * * * ?", "timezone_id": "UTC"}
        self.scheduled = self._job(self._task(0), schedule=every_ten_seconds)

    def send(self, method, path, **request):
        """As through a load balancer, to whichever server answers."""
        while True:
            with suppress(httpx.TransportError):
                reply = next(self._servers).http.request(method, f"/api/2.2/jobs/{path}", timeout=3, **request)
                if reply.status_code != 503 and "ANSWER_LOST" not in reply.text:
                    assert reply.status_code == 200, reply.text
                    return reply.json()
            time.sleep(0.1)

    def start(self, job_id):
        run_id = self.send("POST", "run-now", json={"job_id": job_id, "idempotency_token": unique("token")})["run_id"]
        self.acknowledged.append(run_id)
        return run_id

    def get(self, run_id):
        return self.send("GET", "runs/get", params={"run_id": run_id})

    def finished(self, run_id):
        while (run := self.get(run_id))["status"]["state"] != "TERMINATED":
            time.sleep(0.25)
        return run

    def marks(self):
        return [(kind, int(key), detail) for kind, key, detail in map(str.split, self._marks.read_text().splitlines())]

    def has_marked(self, kind, attempt_id):
        return any(mark[:2] == (kind, attempt_id) for mark in self.marks())

    def await_given_up(self, witness):
        until(lambda: is_given_up(self.get(witness.run_id)["tasks"][0]))
        with self._marks.open("a") as file:
            file.write(f"given-up {witness.attempt_id} -\n")

    @contextmanager
    def witness(self, node, *, survives):
        gate = self._folder / unique("gate")
        run_id = self.start(self._job(on(node, self._task(0, gate)), self._task(1)))
        attempt_id = until(lambda: self.get(run_id)["tasks"][0].get("run_id"))
        until(lambda: self.has_marked("start", attempt_id))
        yield Witness(run_id, attempt_id, gate)
        gate.touch()
        assert is_given_up(self.finished(run_id)["tasks"][0]) != survives

    def evidence(self):
        self.send("POST", "update", json={"job_id": self.scheduled, "fields_to_remove": ["schedule"]})
        runs = [self.finished(run_id) for job_id in self._jobs for run_id in self._run_ids(job_id)]
        return Evidence(self.acknowledged, runs, self.marks())

    def _run_ids(self, job_id):
        page = {"next_page_token": ""}
        while "next_page_token" in page:
            page = self.send("GET", "runs/list", params={"job_id": job_id, "page_token": page["next_page_token"]})
            yield from (run["run_id"] for run in page.get("runs", ()))

    def _job(self, *tasks, **settings):
        self._jobs.append(self.cluster.leader().create(*tasks, max_concurrent_runs=1000, **settings))
        return self._jobs[-1]

    def _task(self, number, gate="-"):
        after = [f"t{number - 1}"] if number else []
        arguments = [str(self._marks), "{{task.run_id}}", *(after or "-"), str(gate)]
        return self.cluster.servers[0].script(f"t{number}", TASK, *after, arguments=arguments, max_retries=-1)


class Witness:
    def __init__(self, run_id, attempt_id, gate):
        self.run_id, self.attempt_id, self.let_end = run_id, attempt_id, gate.touch


def kill_the_leader(trial):
    leader, other = trial.cluster.leader(), trial.cluster.follower()
    with trial.witness("node1", survives=True):
        leader.stop(signal.SIGKILL)
        until(lambda: role(other) == "leader")
    leader.start()


def pause_the_leader(trial):
    leader, other = trial.cluster.leader(), trial.cluster.follower()
    with trial.witness("node2", survives=True) as witness, paused(leader.process):
        # So that the result goes to the leader who cannot store it.
        witness.let_end()
        until(lambda: role(other) == "leader")
    until(lambda: role(leader) == "follower")


def restart_postgres(trial):
    with trial.witness("node1", survives=True) as witness:
        trial.cluster.postgres.crash()
        witness.let_end()
        for server in trial.cluster.servers:
            server.get("runs/get", run_id=witness.run_id, status=503)
        trial.cluster.postgres.start()


def kill_a_node(trial):
    with trial.witness("node1", survives=False) as witness:
        trial.cluster.nodes["node1"].kill()
        trial.await_given_up(witness)


def keep_a_result_from_the_leader(trial):
    with trial.witness("node2", survives=False) as witness, trial.cluster.machines["node2"].cut_off_from_leaders():
        witness.let_end()
        until(lambda: trial.has_marked("end", witness.attempt_id))
        trial.await_given_up(witness)


def cut_a_node_off(trial):
    with trial.witness("node1", survives=False) as witness, trial.cluster.machines["node1"].cut_off():
        trial.await_given_up(witness)
        witness.let_end()
    # The node had ended it, so it never ran beside its retry.
    assert not trial.has_marked("end", witness.attempt_id)


def restart_the_head(trial):
    with trial.witness("node2", survives=False) as witness:
        trial.cluster.head.kill()
        trial.await_given_up(witness)


FAULTS = [
    kill_the_leader,
    pause_the_leader,
    restart_postgres,
    kill_a_node,
    keep_a_result_from_the_leader,
    cut_a_node_off,
    restart_the_head,
]


@pytest.fixture(scope="module")
def evidence(cluster, tmp_path_factory):
    trial, faults = Trial(cluster, tmp_path_factory.mktemp("faults")), FAULTS * ROUNDS
    runs_for_each = ceil(TASKS / CHAIN / len(faults))
    for fault in faults:
        began = time.monotonic()
        with busy(trial, runs_for_each):
            fault(trial)
        print(f"{fault.__name__}: {time.monotonic() - began:.0f} s")
    found = trial.evidence()
    given_up = sum(map(is_given_up, found.attempts.values()))
    print(f"{len(faults)} faults, {len(found.runs)} runs, {len(found.attempts)} attempts, {given_up} of them given up")
    assert len(found.marked("end")) >= TASKS
    assert {node for _, node in found.marked("start")} == {"node1", "node2"}
    return found


@contextmanager
def busy(trial, runs):
    """Clients ask for runs from before the fault until it is over, and for this many at least."""
    over, failures = Event(), []

    def ask():
        try:
            asked = 0
            while asked < runs / CLIENTS or not over.is_set():
                trial.finished(trial.start(trial.chain))
                asked += 1
        except Exception as error:
            failures.append(error)

    # Daemons, so that a test which hangs can still be ended.
    clients = [Thread(target=ask, daemon=True) for _ in range(CLIENTS)]
    for client in clients:
        client.start()
    try:
        yield
    finally:
        over.set()
    for client in clients:
        client.join()
    assert failures == []


@pytest.mark.timeout(1500 * ROUNDS)
@pytest.mark.parametrize("promise", PROMISES)
def test_through_all_faults(evidence, promise):
    promise(evidence)


def lose_a_run(evidence):
    evidence.runs.remove(next(run for run in evidence.runs if run["trigger"] == "ONE_TIME"))


def start_again(evidence):
    evidence.marks.append(next(mark for mark in evidence.marks if mark[0] == "start"))


def fire_again(evidence):
    evidence.runs.append(next(run for run in evidence.runs if run["trigger"] == "PERIODIC"))


def pass_on_a_late_value(evidence):
    evidence.marks.append(("read", 0, evidence.marked("given-up")[0][0]))


@pytest.mark.parametrize(
    ("promise", "breach"), [*zip(PROMISES, [lose_a_run, start_again, fire_again, pass_on_a_late_value], strict=True)]
)
def test_a_breach_would_be_seen(evidence, promise, breach):
    promise(evidence)
    breach(altered := deepcopy(evidence))
    with pytest.raises(AssertionError):
        promise(altered)
