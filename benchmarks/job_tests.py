"""How long a test of a scripted job takes, from loading its bundle to removing its home."""

import json
import sys
import time
from datetime import timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from headrace.testing import Workspace, fail, succeed

TASKS, SAMPLES, TARGET_MS = 20, 15, 100


def write_bundle(folder: Path) -> None:
    tasks = []
    for number in range(TASKS):
        (folder / f"t{number}.py").write_text("# Databricks notebook source\n")
        edges = [{"task_key": f"t{number - 1}"}] if number else []
        body = {"notebook_path": f"./t{number}.py"}
        tasks.append({"task_key": f"t{number}", "depends_on": edges, "notebook_task": body})
    tasks[0] |= {"max_retries": 3, "min_retry_interval_millis": 300_000}
    job = {"name": "job", "tasks": tasks, "schedule": {"quartz_cron_expression": "0 0 2 * * ?", "timezone_id": "UTC"}}
    (folder / "databricks.yml").write_text(json.dumps({"bundle": {"name": "b"}, "resources": {"jobs": {"job": job}}}))


def one_run(workspace: Workspace) -> None:
    run = workspace.job().script_others(succeed()).script("t0", fail(), fail(), succeed()).run()
    assert run.state == "SUCCESS"
    assert len(run["t0"].attempts) == 3


def one_month(workspace: Workspace) -> None:
    job = workspace.job().script_others(succeed()).enable_triggers()
    workspace.advance(timedelta(days=30))
    assert [run.state for run in job.runs] == ["SUCCESS"] * 30


def milliseconds(folder: Path, test) -> float:
    began = time.perf_counter()
    with Workspace(folder) as workspace:
        test(workspace)
    return (time.perf_counter() - began) * 1000


def main() -> None:
    with TemporaryDirectory() as name:
        write_bundle(folder := Path(name))
        first, *later = [milliseconds(folder, one_run) for _ in range(SAMPLES)]
        month = median(milliseconds(folder, one_month) for _ in range(3))
    print(f"A chain of {TASKS} scripted tasks    {median(later):6.0f} ms (target {TARGET_MS})")
    print(f"The first test of a process     {first:6.0f} ms")
    print(f"A month of its nightly schedule {month:6.0f} ms")
    sys.exit(median(later) > TARGET_MS)


if __name__ == "__main__":
    main()
