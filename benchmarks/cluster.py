"""What a task costs on PostgreSQL and through Ray, how long a takeover takes, and what the parts weigh.

    python -m tests.cluster.isolation python -m benchmarks.cluster

Run it on a quiet machine. The exit status is 1 if a figure misses its target.
"""

import os
import signal
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from tests.cluster.parts import Cluster, paused, role
from tests.support.commands import state
from tests.support.postgres import Postgres
from tests.support.servers import Server, until

CHAIN = 100
SAMPLES = 5
TAKEOVERS = 3
MOST_POSTGRES_RATIO = 2
MOST_RAY_EXTRA_MS = 30
MOST_TAKEOVER_SECONDS = 10
_POLL_SECONDS = 0.25


def task_ms(server: Server) -> float:
    """In a chain of empty scripts, by the run's own times. The first run starts the warm parents."""
    job_id = server.create(*(server.script(f"t{n}", "", *([f"t{n - 1}"] if n else [])) for n in range(CHAIN)))
    samples = []
    for _ in range(SAMPLES + 1):
        run_id = server.post("run-now", job_id=job_id)["run_id"]
        # Reading the whole run again and again would slow it.
        while server.get("runs/list", job_id=job_id, active_only=True).get("runs"):
            time.sleep(_POLL_SECONDS)
        run = server.finished(run_id)
        assert state(run) == "SUCCESS", run["state"]
        samples.append((run["end_time"] - run["start_time"]) / CHAIN)
    return median(samples[1:])


def local_task_ms(folder: Path, *arguments: str) -> float:
    folder.mkdir()
    with closing(Server(folder)) as server:
        return task_ms(server.start(*arguments))


def takeover_seconds(cluster: Cluster, *, kill: bool) -> tuple[float, float]:
    """Until the other server leads, and until it has run a task on Ray."""
    leader, other = cluster.leader(), cluster.follower()
    job_id = other.create(other.script("only"))

    def measure() -> tuple[float, float]:
        until(lambda: role(other) == "leader")
        leads = time.perf_counter() - began
        assert state(other.run(job_id)) == "SUCCESS"
        return leads, time.perf_counter() - began

    began = time.perf_counter()
    if not kill:
        with paused(leader.process):
            return measure()
    leader.stop(signal.SIGKILL)
    seconds = measure()
    leader.start()
    return seconds


def memory_mb(first: psutil.Process) -> float:
    """Proportional set size, with all its descendants."""
    total = 0
    for process in (first, *first.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6


def main() -> int:
    print(f"Medians of {SAMPLES} chains of {CHAIN} tasks; load average {os.getloadavg()[0]:.2f}")
    with TemporaryDirectory() as name:
        folder = Path(name)
        sqlite = local_task_ms(folder / "sqlite")
        with closing(Postgres()) as database:
            postgres = local_task_ms(folder / "postgres", "--database", database.new_database())
        with closing(Cluster(folder)) as cluster:
            ray = task_ms(cluster.leader())
            parts = {
                "Leader, with relay and agent": cluster.leader(),
                "Follower": cluster.follower(),
                "Ray's head": cluster.head,
                "Node, after script tasks": cluster.nodes["node1"],
            }
            memory = {label: memory_mb(psutil.Process(part.process.pid)) for label, part in parts.items()}
            takeovers = {
                label: [takeover_seconds(cluster, kill=label == "kill") for _ in range(TAKEOVERS)]
                for label in ("kill", "pause")
            }
    print(f"A task on SQLite             {sqlite:6.1f} ms")
    print(f"  on PostgreSQL              {postgres:6.1f} ms  {postgres / sqlite:.2f} times that")
    print(f"  and through Ray            {ray:6.1f} ms  {ray - postgres:.1f} ms more")
    for label, samples in takeovers.items():
        leads, works = map(max, zip(*samples, strict=True))
        print(f"Takeover after a {label:11} {leads:6.1f} s   {works:.1f} s to a finished task; worst of {TAKEOVERS}")
    for label, megabytes in memory.items():
        print(f"{label:28} {megabytes:6.0f} MB")
    slowest = max(works for samples in takeovers.values() for _, works in samples)
    is_cheap = postgres <= MOST_POSTGRES_RATIO * sqlite and ray - postgres <= MOST_RAY_EXTRA_MS
    return 0 if is_cheap and slowest <= MOST_TAKEOVER_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
