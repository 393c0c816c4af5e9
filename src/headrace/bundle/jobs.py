"""Completes a job: keyed merges, presets, defaults and permissions."""

from collections.abc import Iterator

from headrace.bundle.diagnostics import Report, quoted
from headrace.bundle.tree import Node, merge

_LIST_KEYS = {
    "tasks": "task_key",
    "job_clusters": "job_cluster_key",
    "parameters": "name",
    "environments": "environment_key",
}
COMPUTE_FIELDS = ("environment_key", "job_cluster_key", "existing_cluster_id", "new_cluster")
_JOB_LEVELS = ("CAN_VIEW", "CAN_MANAGE_RUN", "CAN_MANAGE", "IS_OWNER")
_BUNDLE_LEVELS = {"CAN_VIEW": "CAN_VIEW", "CAN_RUN": "CAN_MANAGE_RUN", "CAN_MANAGE": "CAN_MANAGE"}
_PRINCIPALS = ("user_name", "service_principal_name", "group_name")


def all_tasks(job: Node) -> Iterator[Node]:
    yield from job.find("tasks.*")
    yield from job.find("tasks.*.for_each_task.task")


def merge_keyed_lists(job: Node, report: Report) -> None:
    for field, key in _LIST_KEYS.items():
        merged: dict[str | int, Node] = {}
        for index, item in enumerate(job.get(field).items):
            name = item.get(key).text or index
            merged[name] = merge(merged[name], item, report) if name in merged else item
        if merged:
            job.get(field).value = list(merged.values())
    job.get("tasks").items.sort(key=lambda task: task.get("task_key").text)


def complete_job(job: Node, config: Node) -> None:
    if config.get("run_as").entries:
        job.fill("run_as", config.get("run_as"))
    if (cluster := config.get("bundle", "cluster_id")).text:
        _swap_compute(job, cluster)
    _apply_presets(job, config.get("presets"))
    job.fill("name", "Untitled")
    job.fill("max_concurrent_runs", 1)
    job.fill("queue", {"enabled": True})
    for spec in job.find("job_clusters.*.new_cluster"):
        if not spec.get("autoscale").is_set:
            spec.fill("num_workers", 0)


def finish_job(job: Node, config: Node, report: Report) -> None:
    """What comes after any mutators."""
    job.put("edit_mode", "UI_LOCKED")
    job.put("format", "MULTI_TASK")
    metadata = f"{config.get('workspace', 'state_path').text}/metadata.json"
    job.put("deployment", {"kind": "BUNDLE", "metadata_file_path": metadata})
    _apply_permissions(job, config, report)


def _swap_compute(job: Node, cluster: Node) -> None:
    for task in all_tasks(job):
        if [field for field in COMPUTE_FIELDS if task.take(field).is_set]:
            task.put("existing_cluster_id", cluster)


def _apply_presets(job: Node, presets: Node) -> None:
    if prefix := presets.get("name_prefix").text:
        name = job.fill("name", "")
        name.value = prefix + name.text
    for key, tag in presets.get("tags").entries.items():
        job.fill("tags", {}).fill(key, tag)
    if (runs := presets.get("jobs_max_concurrent_runs")).value:
        job.fill("max_concurrent_runs", runs)
    pause = presets.get("trigger_pause_status")
    for pattern in ("schedule", "trigger", "continuous", "triggers.*"):
        for trigger in job.find(pattern):
            trigger.fill("pause_status", pause if pause.text else "UNPAUSED")


def _apply_permissions(job: Node, config: Node, report: Report) -> None:
    levels: dict[tuple[str, str], str] = {}
    for principal, level in _read_permissions(job, {level: level for level in _JOB_LEVELS}, report):
        levels[principal] = max(level, levels.get(principal, level), key=_JOB_LEVELS.index)
    for principal, level in _read_permissions(config, _BUNDLE_LEVELS, report):
        levels.setdefault(principal, level)
    if not levels:
        return
    owners = list(levels.values()).count("IS_OWNER")
    if owners > 1:
        report.error(job.get("permissions").at, "The job must have exactly one owner.")
    if not owners:
        levels["user_name", config.get("workspace", "current_user", "userName").text] = "IS_OWNER"
    job.put("permissions", [{"level": level, kind: name} for (kind, name), level in levels.items()])


def _read_permissions(owner: Node, levels: dict[str, str], report: Report) -> Iterator[tuple[tuple[str, str], str]]:
    for entry in owner.get("permissions").items:
        level = entry.get("level")
        kinds = [kind for kind in _PRINCIPALS if entry.get(kind).text]
        if not kinds and not any(entry.get(kind).is_broken for kind in _PRINCIPALS):
            report.warn(entry.at, f"This permission is ignored: it has none of {', '.join(_PRINCIPALS)}.")
        if level.text in levels:
            yield from (((kind, entry.get(kind).text), levels[level.text]) for kind in kinds[:1])
        elif not level.is_broken:
            report.error(level.at, f"The level here must be one of {', '.join(levels)}, not {quoted(level.text)}.")
