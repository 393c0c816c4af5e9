"""Runs a dbt task's commands."""

import json
import os
import shlex
from importlib.util import find_spec
from pathlib import Path

from headrace.runtime.code import code_file, project_root
from headrace.runtime.context import CodeNotFoundError, NotInstalledError, TaskContext

_TARGET = "databricks_cluster"


class DbtError(Exception):
    pass


def run(context: TaskContext) -> None:
    launch, project = context.launch, code_file(context)
    if not (project / "dbt_project.yml").is_file():
        raise CodeNotFoundError(f"There is no dbt_project.yml in {launch.source or 'the root of the repository'}.")
    if not find_spec("dbt"):
        raise NotInstalledError("dbt is not installed. Add dbt-databricks to the task's libraries or environment.")
    commands = [shlex.split(command) for command in launch.arguments]
    if strays := [words for words in commands if words[:1] != ["dbt"]]:
        raise DbtError(f"Each command must start with dbt, and this one does not: {shlex.join(strays[0])}")
    os.chdir(project)
    os.environ.update(
        DBT_HOST=context.endpoint.url,
        DBT_ACCESS_TOKEN=context.endpoint.token,
        DBT_PROFILES_DIR=str(_profiles(context, project)),
    )
    # Runs of one project can overlap, so each writes to folders of its own.
    own = {"DBT_TARGET_PATH": str(context.scratch / "target"), "DBT_LOG_PATH": str(context.scratch / "logs")}
    for name, value in (own | {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_USE_COLORS": "false"}).items():
        os.environ.setdefault(name, value)
    if find_spec("dbt.adapters.databricks"):
        from headrace.runtime.dbt import warehouse

        warehouse.stand_in(context.endpoint)
    for words in commands:
        _invoke(words)


def _invoke(words: list[str]) -> None:
    from dbt.cli.main import dbtRunner

    print(f"+ {shlex.join(words)}")
    outcome = dbtRunner().invoke(words[1:])
    if not outcome.success:
        results = getattr(outcome.result, "results", ())
        faults = [f"{each.node.name}: {each.message}" for each in results if each.status in ("error", "fail")]
        raise DbtError("\n".join([f"`{shlex.join(words)}` failed. {outcome.exception or ''}".strip(), *faults]))


def _profiles(context: TaskContext, project: Path) -> Path:
    settings = context.launch.settings
    if "warehouse_id" not in settings:
        return project_root(context, project) / str(settings.get("profiles_directory", ""))
    import yaml

    name = yaml.safe_load((project / "dbt_project.yml").read_bytes()).get("profile", "default")
    output = {
        "type": "databricks",
        "host": context.endpoint.url,
        "http_path": f"/sql/1.0/warehouses/{settings['warehouse_id']}",
        "token": "{{ env_var('DBT_ACCESS_TOKEN') }}",
        "catalog": settings.get("catalog", "workspace"),
        "schema": settings.get("schema", "default"),
    }
    (context.scratch / "profiles.yml").write_text(json.dumps({name: {"target": _TARGET, "outputs": {_TARGET: output}}}))
    return context.scratch
