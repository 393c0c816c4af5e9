"""Checks the jobs of a bundle, and places each finding in the bundle's files."""

import os
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, partial
from graphlib import TopologicalSorter
from pathlib import Path

from headrace.analysis.check import Finding, check_job
from headrace.analysis.code.reading import CodeReader, UnreadableError
from headrace.analysis.subject import Subject
from headrace.bundle.bundle import Bundle
from headrace.bundle.git import read_if_present
from headrace.bundle.resources import placeholder_id
from headrace.model.json import FieldPath
from headrace.model.notebooks import find_notebook
from headrace.model.plan import NOTEBOOK, RUN_JOB, JobPlan, plan_job


def subjects_of(bundle: Bundle, now: int) -> dict[str, Subject]:
    ids = {key: int(placeholder_id("jobs", key)) for key in bundle.job_keys}
    plans = {key: plan_job(settings) for key, settings in bundle.jobs(ids).items()}
    reader, passed = CodeReader(partial(_locate, bundle)), _passed_down({ids[key]: each for key, each in plans.items()})
    return {key: Subject(plan, reader, now, passed[ids[key]]) for key, plan in plans.items()}


def check_bundle(bundle: Bundle, now: int) -> tuple[list[Finding], list[str]]:
    """The findings by file and line, and what could not be checked."""
    text_of = cache(lambda file: read_if_present(bundle.root / file))

    def place(key: str, path: FieldPath) -> tuple[str, int, str]:
        at = bundle.tree.get("resources", "jobs", key, *path).at
        return at.file, at.line, text_of(at.file)

    subjects = subjects_of(bundle, now)
    findings = [each for key, job in subjects.items() for each in check_job(key, job, partial(place, key))]
    gaps = [f"{key}: {gap}" for key, job in subjects.items() for gap in dict.fromkeys(job.gaps)]
    return sorted(findings, key=lambda each: (each.file, each.line)), gaps


def _locate(bundle: Bundle, path: str, kind: str) -> tuple[Path, str]:
    inside = Path(os.path.normpath(path if path.startswith("/Workspace/") else f"/Workspace/{path}"))
    if not inside.is_relative_to(bundle.file_path):
        raise UnreadableError("it is not in the bundle")
    local = bundle.sync_root / inside.relative_to(bundle.file_path)
    file = find_notebook(local) if kind == NOTEBOOK else local
    if file is None or not file.is_file():
        raise UnreadableError("it does not exist")
    return file, os.path.relpath(file, bundle.root)


def _passed_down(plans: Mapping[int, JobPlan]) -> dict[int, set[str]]:
    """By job, the parameters that Run Job tasks give it. A caller passes on all of its own, too."""
    given: dict[int, set[str]] = defaultdict(set)
    callers: dict[int, list[int]] = defaultdict(list)
    for job_id, plan in plans.items():
        for task in (*plan.tasks.values(), *plan.nested.values()):
            if task.kind == RUN_JOB:
                callers[task.body["job_id"]].append(job_id)
                for field in ("job_parameters", "notebook_params", "sql_params"):
                    given[task.body["job_id"]].update(task.body.get(field, ()), plan.defaults)
    passed: dict[int, set[str]] = {}
    for job_id in TopologicalSorter({each: callers[each] for each in plans}).static_order():
        passed[job_id] = given[job_id].union(*(passed[caller] for caller in callers[job_id]))
    return passed
