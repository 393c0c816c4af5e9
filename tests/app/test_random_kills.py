"""The server is killed at random moments while clients keep it busy. Each task marks its own start on disk.

HEADRACE_TEST_KILLS says how often. HEADRACE_TEST_SEED chooses the work and the moments, though not how they interleave.
"""

import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle, pairwise
from threading import Event

import httpx
import psutil

from tests.support import databases
from tests.support.commands import state
from tests.support.servers import ADMIN_TOKEN, bearer, unique, until

KILLS = int(os.environ.get("HEADRACE_TEST_KILLS", 5))
SEED = int(os.environ.get("HEADRACE_TEST_SEED", 1))
CLIENTS = 5
SLOTS = 6
LONGEST_LIFE_SECONDS = 1.5
# Only ends a test in which a run is stuck.
POLLS_FOR_A_RUN = 1500

MARK = """
import json, os, random, sys, time
marks, attempt_id, execution, repairs = sys.argv[1:]
with open(marks, "a") as file:
    file.write(attempt_id + "\\n")
time.sleep(random.Random(attempt_id).choice([0, 0, 0.02, 0.2]))
"""
ASK_FOR_A_RUN = """
import urllib.request
urllib.request.build_opener(urllib.request.ProxyHandler({})).open(urllib.request.Request(
    os.environ["DATABRICKS_HOST"] + "/api/2.2/jobs/run-now",
    json.dumps({"job_id": %d, "job_parameters": {"asker": attempt_id}}).encode(),
    {"Authorization": "Bearer " + os.environ["DATABRICKS_TOKEN"]},
)).read()
"""


class Jobs:
    def __init__(self, server, marks):
        def task(key, code="", *after, **fields):
            arguments = [str(marks), "{{task.run_id}}", "{{task.execution_count}}", "{{job.repair_count}}"]
            return server.script(key, MARK + code, *after, arguments=arguments, **fields)

        def job(*tasks, at_once=100, **settings):
            return server.create(*tasks, max_concurrent_runs=at_once, **settings)

        def link(number):
            code = f"n = dbutils.jobs.taskValues.get('t{number - 1}', 'n')\nassert n == {number - 1}\n"
            return task(f"t{number}", code + "dbutils.jobs.taskValues.set('n', n + 1)", f"t{number - 1}")

        branches = [f"b{number}" for number in range(6)]
        chain = job(task("t0", "dbutils.jobs.taskValues.set('n', 0)"), *map(link, range(1, 4)))
        loop = {
            "inputs": "[1, 2, 3, 4]",
            "concurrency": 2,
            "task": task("each", "assert execution == '2'", max_retries=1),
        }
        self.asked = job(task("a"), parameters=[{"name": "asker", "default": ""}])
        self.succeeding = {
            "chain": chain,
            "fan-out": job(task("a"), *(task(key, "", "a") for key in branches), task("z", "", *branches)),
            "retry": job(task("a", "assert execution == '3'", max_retries=2, min_retry_interval_millis=100)),
            "for each": job({"task_key": "loop", "for_each_task": loop}, task("z", "", "loop")),
            "run job": job({"task_key": "call", "run_job_task": {"job_id": chain}}, task("z", "", "call")),
            "run-now in a task": job(task("asker", ASK_FOR_A_RUN % self.asked)),
        }
        self.one_at_a_time = job(task("a"), task("b", "", "a"), at_once=1)
        self.endless = job(task("a"), task("b", "time.sleep(10_000)", "a"), task("c", "", "b"))
        self.broken = job(task("a"), task("b", "assert repairs == '1'", "a"), task("c", "", "b"))


class Client:
    def __init__(self, url, jobs, seed):
        self.http = httpx.Client(base_url=url, headers=bearer(ADMIN_TOKEN), timeout=None, trust_env=False)
        self.jobs = jobs
        self.random = random.Random(seed)
        self.done = Counter()
        self.acknowledged = []

    def work(self, enough):
        kinds = [*self.jobs.succeeding, "queue", "cancel", "repair"]
        with self.http:
            for kind in cycle(self.random.sample(kinds, len(kinds))):
                if enough.is_set() and self.done[kind]:
                    return
                if kind in self.jobs.succeeding:
                    self.expect(self.start(self.jobs.succeeding[kind]), "SUCCESS")
                else:
                    getattr(self, kind)()
                self.done[kind] += 1

    def queue(self):
        for run_id in [self.start(self.jobs.one_at_a_time) for _ in range(2)]:
            self.expect(run_id, "SUCCESS")

    def cancel(self):
        run_id = self.start(self.jobs.endless)
        time.sleep(self.random.uniform(0, 0.3))
        self.send("POST", "runs/cancel", json={"run_id": run_id}).raise_for_status()
        self.expect(run_id, "CANCELED")

    def repair(self):
        run_id = self.start(self.jobs.broken)
        self.expect(run_id, "FAILED")
        body = {"run_id": run_id, "rerun_all_failed_tasks": True, "rerun_dependent_tasks": True}
        # If its answer is lost, the second request is refused. Either way there has to be one repair.
        self.send("POST", "runs/repair", json=body)
        assert len(self.expect(run_id, "SUCCESS")["repair_history"]) == 2

    def start(self, job_id):
        reply = self.send("POST", "run-now", json={"job_id": job_id, "idempotency_token": unique("token")})
        self.acknowledged.append(reply.raise_for_status().json()["run_id"])
        return self.acknowledged[-1]

    def expect(self, run_id, result):
        for _ in range(POLLS_FOR_A_RUN):
            reply = self.send("GET", "runs/get", params={"run_id": run_id, "include_history": True})
            if (run := reply.raise_for_status().json())["status"]["state"] == "TERMINATED":
                break
            time.sleep(0.1)
        assert run["state"].get("result_state") == result, run
        return run

    def send(self, method, path, **request):
        while True:
            with suppress(httpx.TransportError):
                return self.http.request(method, f"/api/2.2/jobs/{path}", **request)
            time.sleep(0.05)


def kill_repeatedly(server, start_seconds, workers):
    """Leaves the server running, and says how many kills struck before it had said that it was ready."""
    moments, early = random.Random(SEED), 0
    time.sleep(moments.uniform(0, LONGEST_LIFE_SECONDS))
    server.stop(signal.SIGKILL)
    for number in range(1, KILLS):
        if any(worker.done() for worker in workers):
            break
        if number % 4 == 2:
            process = server.project.start("serve", "--port", server.port, "--slots", SLOTS)
            # Until it opens the store it has only imported code.
            until(lambda: process.poll() is not None or has_opened_the_store(process))  # noqa: B023
            time.sleep(moments.uniform(0, start_seconds / 10))
            process.kill()
            early += not process.communicate()[0]
            assert process.returncode == -signal.SIGKILL
        else:
            server.start("--slots", SLOTS)
            time.sleep(moments.uniform(0, LONGEST_LIFE_SECONDS))
            assert server.stop(signal.SIGKILL) == -signal.SIGKILL
    server.start("--slots", SLOTS)
    return early


def has_opened_the_store(process):
    server = psutil.Process(process.pid)
    if databases.USUAL == "postgres":
        return any(each.raddr for each in server.net_connections())
    return any(file.path.endswith("headrace.db") for file in server.open_files())


def all_runs(server):
    page = {"next_page_token": ""}
    while "next_page_token" in page:
        page = server.get("runs/list", limit=25, page_token=page["next_page_token"])
        yield from (server.finished(run["run_id"]) for run in page["runs"])


def attempts_with_a_process(server, run):
    for task in run["tasks"]:
        if "for_each_task" in task:
            yield from server.get("runs/get", run_id=task["run_id"])["iterations"]
        elif "spark_python_task" in task:
            yield task


def test_every_acknowledged_run_ends_and_every_attempt_starts_once(own_server, tmp_path):
    began = time.monotonic()
    server, marks, enough = own_server.start("--slots", SLOTS), tmp_path / "marks", Event()
    start_seconds = time.monotonic() - began
    jobs = Jobs(server, marks)
    clients = [Client(server.url, jobs, f"{SEED} {number}") for number in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as pool:
        workers = [pool.submit(client.work, enough) for client in clients]
        try:
            early = kill_repeatedly(server, start_seconds, workers)
        except BaseException:
            for client in clients:
                client.http.close()
            raise
        finally:
            enough.set()
        for worker in workers:
            worker.result()

    runs = list(all_runs(server))
    acknowledged = [run_id for client in clients for run_id in client.acknowledged]
    asked = [run for run in runs if run["job_id"] == jobs.asked]
    called = [run for run in runs if run["trigger"] == "RUN_JOB_TASK"]
    assert sorted(acknowledged) == sorted(run["run_id"] for run in runs if run not in asked and run not in called)
    assert len(called) == sum(client.done["run job"] for client in clients)
    assert {state(run) for run in asked + called} == {"SUCCESS"}

    attempts = [attempt for run in runs for attempt in attempts_with_a_process(server, run)]
    askers = [str(attempt["run_id"]) for attempt in attempts if attempt["task_key"] == "asker"]
    assert sorted(run["job_parameters"][0]["value"] for run in asked) == sorted(askers)
    starts = Counter(map(int, marks.read_text().split()))
    assert set(starts) <= {attempt["run_id"] for attempt in attempts}
    # A cancel may come before the task's first line.
    allowed = {"SUCCESS": {1}, "FAILED": {1}, "CANCELED": {0, 1}, "UPSTREAM_FAILED": {0}, "UPSTREAM_CANCELED": {0}}
    for attempt in attempts:
        assert starts[attempt["run_id"]] in allowed[state(attempt)], attempt
        assert attempt["state"]["life_cycle_state"] != "INTERNAL_ERROR", attempt

    queue = sorted(
        (run["tasks"][0]["start_time"], run["tasks"][1]["end_time"])
        for run in runs
        if run["job_id"] == jobs.one_at_a_time
    )
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(queue))

    assert server.stop() == 0
    assert server.project.processes() == []
    assert list(server.home.glob("spool-*/*.jsonl")) == []
    if databases.USUAL == "sqlite":
        assert databases.execute(server.home, "PRAGMA integrity_check") == [("ok",)]
    print(f"\n{KILLS} kills, {early} of them during start-up: {len(runs)} runs, {len(starts)} attempts started once")
