"""`headrace explain`."""

import sys
from dataclasses import asdict
from datetime import UTC, datetime

from headrace.analysis.bundles import subjects_of
from headrace.analysis.explanation import JobExplanation, explain_job
from headrace.analysis.worst_case import length
from headrace.app.connection import connect
from headrace.app.settings import Settings
from headrace.cli.job_choice import JobOfBundle
from headrace.cli.printing import print_json, print_table
from headrace.model.clock import system_clock
from headrace.model.triggers import Kind
from headrace.service import explanations


def print_run(settings: Settings, run_id: int, *, as_json: bool) -> None:
    with connect(settings) as connection:
        run = connection.call(explanations.explain_run, run_id)
    if as_json:
        print_json(asdict(run))
        return
    print(f"Run {run.run_id} of {run.name}: {run.state}. {run.message}".rstrip())
    rows = [
        (each.task if each.iteration is None else f"  {each.task}[{each.iteration}]", each.state, each.reason)
        for each in run.tasks
    ]
    if rows:
        print()
        print_table(("Task", "State", "Why"), rows, sys.stdout)


def print_job(settings: Settings, found: int | JobOfBundle, *, as_json: bool) -> None:
    job = _stored(settings, found) if isinstance(found, int) else _of_bundle(found)
    if as_json:
        print_json(asdict(job))
        return
    print(f"Job {job.name}\n")
    rows = [
        (each.task, "no limit" if each.worst_case_ms is None else length(each.worst_case_ms), each.starts)
        for each in job.tasks
    ]
    print_table(("Task", "At most", "Starts"), rows, sys.stdout)
    print(f"\n{job.worst_case}\n\nTriggers")
    for trigger in job.triggers:
        print(f"  {trigger.watches}{' (paused)' if trigger.paused else ''}")
        for fire in trigger.next_fires:
            print(f"    {datetime.fromtimestamp(fire / 1000, UTC):%a %Y-%m-%d %H:%M:%S} UTC")
    if not job.triggers:
        print("  None, so it runs only when it is started.")
    for task in job.tasks:
        print(f"\nIf {task.task} fails\n  {task.if_it_fails}")


def _of_bundle(found: JobOfBundle) -> JobExplanation:
    job = subjects_of(found.bundle, system_clock())[found.key]
    return explain_job(job, [trigger for _, trigger in job.triggers(*Kind)], job.plan.tasks)


def _stored(settings: Settings, job_id: int) -> JobExplanation:
    with connect(settings) as connection:
        job, page = connection.call(explanations.explain_stored_job, job_id, 1), 1
        while len(job.tasks) == page * explanations.TASKS_PER_PAGE:
            page += 1
            job.tasks.extend(connection.call(explanations.explain_stored_job, job_id, page).tasks)
    return job
