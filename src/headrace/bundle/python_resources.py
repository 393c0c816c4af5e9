"""Resources that Python code defines or changes. The package `databricks-bundles` runs that code."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from headrace.bundle import schema
from headrace.bundle.diagnostics import FatalError, Location, Report, RootedLocation, quoted
from headrace.bundle.shell import Shell, failure
from headrace.bundle.tree import Node, build
from headrace.model.json import Json

_SUBJECT = "The bundle's Python code"
_NO_PACKAGE = "Error while finding module specification for 'databricks.bundles.build'"


def python_settings(config: Node) -> Node:
    return config.get("python") if config.get("python").entries else config.get("experimental", "python")


def add_python_resources(config: Node, shell: Shell, report: Report) -> None:
    used = {key: body.at for group in config.find("resources.*") for key, body in group.entries.items()}
    for kind, key, body, at in _run("load_resources", config, {}, shell, report):
        if key in used:
            report.error(at, f"The resource key {quoted(key)} is already used at {used[key]}.")
        else:
            config.fill("resources", {}).fill(kind, {}).put(key, build(body, at))
            used[key] = at


def apply_mutators(config: Node, shell: Shell, report: Report) -> None:
    groups = config.get("resources").entries
    given = {kind: group.plain() for kind, group in groups.items() if kind in schema.SUPPORTED_RESOURCES}
    for kind, key, body, at in _run("apply_mutators", config, given, shell, report):
        groups[kind].put(key, _changed(groups[kind].get(key), body, at))


def _changed(old: Node, value: Any, at: Location) -> Node:
    """What a mutator left alone keeps its place in the YAML."""
    if isinstance(value, dict):
        entries = {key: _changed(old.get(key), each, at) for key, each in value.items()}
        return Node(entries, old.at if old.is_set else at)
    if isinstance(value, list):
        items = [_changed(old.get(index), each, at) for index, each in enumerate(value)]
        return Node(items, old.at if old.is_set else at)
    return old if old.value == value else Node(value, at)


def _run(
    phase: str, config: Node, resources: Json, shell: Shell, report: Report
) -> Iterator[tuple[str, str, Json, Location]]:
    """Gives each resource's kind, key, settings and place in the code."""
    settings = python_settings(config)
    python = _interpreter(settings.get("venv_path"), shell.root)
    # Older releases of the package know only the old place of the settings.
    experimental = {"python": settings.plain(), **(config.get("experimental").plain() or {})}
    with TemporaryDirectory() as scratch:
        files = {name: Path(scratch, name) for name in ("input", "output", "diagnostics", "locations")}
        files["input"].write_text(json.dumps(config.plain() | {"resources": resources, "experimental": experimental}))
        options = (f"--{name}={file}" for name, file in files.items())
        command = [python, "-m", "databricks.bundles.build", f"--phase={phase}", *options]
        done = shell.execute(_SUBJECT, settings, command, shell.root)
        diagnostics, locations, output = (_documents(files[name]) for name in ("diagnostics", "locations", "output"))
    places = {each["path"]: _place(each, shell.root) for each in locations}
    errors = []
    for each in diagnostics:
        named = config.get(*each["path"].split(".")) if each.get("path") else settings
        at = _place(each["location"], shell.root) if each.get("location") else named.at
        message = f"{each['summary']}\n{each.get('detail') or ''}".strip()
        if each["severity"] == "error":
            report.error(at, message)
            errors.append(FatalError(at, message))
        else:
            report.warn(at, message)
    if errors:
        raise errors[0]
    if _NO_PACKAGE in done.stdout:
        advice = f"Install it with `uv pip install --python {python} databricks-bundles`, or set 'venv_path'."
        raise FatalError(settings.at, f"The package databricks-bundles is not installed for {python}. {advice}")
    if done.returncode or not output:
        raise failure(_SUBJECT, settings, done)
    for kind, group in output[0].get("resources", {}).items():
        for key, body in group.items():
            yield kind, key, body, places.get(f"resources.{kind}.{key}", RootedLocation(*settings.at))


def _interpreter(venv_path: Node, root: Path) -> str:
    if not venv_path.text:
        return "python3"
    python = root / venv_path.text / "bin" / "python"
    if not os.path.exists(python):  # noqa: PTH110
        advice = "Create it with databricks-bundles in it, as `uv sync` does for a project that depends on that."
        raise FatalError(venv_path.at, f"There is no virtual environment at {root / venv_path.text}. {advice}")
    return str(python)


def _documents(file: Path) -> list[Json]:
    return [json.loads(line) for line in file.read_bytes().splitlines()] if file.exists() else []


def _place(location: Json, root: Path) -> Location:
    file = os.path.relpath(root / location["file"], root)
    return RootedLocation(file, location.get("line") or 1, location.get("column") or 1)
