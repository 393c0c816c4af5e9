"""The parameters that a run and each of its tasks end up with."""

from collections.abc import Callable, Mapping
from typing import Any

from headrace.model.json import Json
from headrace.model.plan import (
    CONDITION,
    DBT,
    FOR_EACH,
    JAR,
    NOTEBOOK,
    RUN_JOB,
    SCRIPT,
    SPARK_SUBMIT,
    SQL,
    STATEMENT,
    WHEEL,
    TaskPlan,
)
from headrace.model.records import Run
from headrace.rules.reference_checks import LEGACY_PARAMETERS
from headrace.rules.reference_values import Scope


def overrides_in_effect(run: Run) -> Json:
    """A repair's overrides lie over the original run's, and not over those of earlier repairs."""
    merged = dict(run.rounds[0].overrides)
    for name, value in run.current.overrides.items():
        merged[name] = {**merged.get(name, {}), **value} if isinstance(value, dict) else value
    return merged


def job_parameters(scope: Scope) -> dict[str, str]:
    run = scope.live.run
    given = {**scope.live.plan.defaults, **overrides_in_effect(run).get("job_parameters", {})}
    return {name: _resolve_given(scope, "job_parameters", name, value) for name, value in given.items()}


def task_parameters(scope: Scope, task: TaskPlan) -> Json:
    """In the shape of the API's `resolved_values`. Raises UnresolvedError."""
    return _RESOLVERS[task.kind](scope, task.body)


def _resolve_given(scope: Scope, field: str, name: str | None, value: str) -> str:
    """What a Run Job task passed down was resolved in its own run, and is not scanned again."""
    run = scope.live.run
    passed, repaired = run.rounds[0].overrides.get(field, ()), run.current.overrides.get(field, ())
    in_repair = run.current.number > 0 and (name or value) in repaired
    return value if run.parent_attempt_id and (name or value) in passed and not in_repair else scope.resolve(value)


def _named(scope: Scope, own: Mapping[str, str], legacy_field: str) -> dict[str, str]:
    """The job's value beats the task's, which is then not resolved at all."""
    legacy = overrides_in_effect(scope.live.run).get(legacy_field, {})
    above = {name: _resolve_given(scope, legacy_field, name, value) for name, value in legacy.items()}
    above |= scope.live.run.current.parameters
    return {name: scope.resolve(value) for name, value in own.items() if name not in above} | above


def _positional(scope: Scope, own: list[str], legacy_field: str) -> list[str]:
    if legacy := overrides_in_effect(scope.live.run).get(legacy_field):
        return [_resolve_given(scope, legacy_field, None, value) for value in legacy]
    return [scope.resolve(value) for value in own]


def _wheel(scope: Scope, body: Json) -> Json:
    """Only the named form takes the job's parameters."""
    if body.get("parameters") or (
        not body.get("named_parameters") and overrides_in_effect(scope.live.run).get("python_params")
    ):
        return {"parameters": _positional(scope, body.get("parameters", []), "python_params")}
    return {"named_parameters": _named(scope, body.get("named_parameters", {}), "python_named_params")}


def _run_job(scope: Scope, body: Json) -> Json:
    legacy = {name: _each_string(scope, body[name]) for name in LEGACY_PARAMETERS if body.get(name)}
    return {"job_parameters": _named(scope, body.get("job_parameters", {}), ""), **legacy}


def _each_string(scope: Scope, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _each_string(scope, each) for name, each in value.items()}
    if isinstance(value, list):
        return [_each_string(scope, each) for each in value]
    return scope.resolve(value) if isinstance(value, str) else value


_RESOLVERS: dict[str, Callable[[Scope, Json], Json]] = {
    NOTEBOOK: lambda scope, body: {
        "base_parameters": _named(scope, body.get("base_parameters", {}), "notebook_params")
    },
    SCRIPT: lambda scope, body: {"parameters": _positional(scope, body.get("parameters", []), "python_params")},
    WHEEL: _wheel,
    DBT: lambda scope, body: {"commands": _positional(scope, body["commands"], "dbt_commands")},
    JAR: lambda scope, body: {"parameters": _positional(scope, body.get("parameters", []), "jar_params")},
    SPARK_SUBMIT: lambda scope, body: {
        "parameters": _positional(scope, body.get("parameters", []), "spark_submit_params")
    },
    SQL: lambda scope, body: {"parameters": _named(scope, body.get("parameters", {}), "sql_params")},
    STATEMENT: lambda scope, body: {"parameters": body.get("parameters", {})},
    CONDITION: lambda scope, body: {
        side: scope.resolve(body.get(side, ""), scalars_only=True) for side in ("left", "right")
    },
    FOR_EACH: lambda scope, body: {"inputs": scope.resolve(body["inputs"])},
    RUN_JOB: _run_job,
}
