"""Turns the local paths in a job into workspace paths, and checks the files behind them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from headrace.bundle.diagnostics import Report, RootedLocation, quoted
from headrace.bundle.jobs import all_tasks
from headrace.bundle.sources import expand_glob
from headrace.bundle.sync import SyncSet, local_path
from headrace.bundle.tree import Node
from headrace.model.notebooks import EXTENSIONS, MalformedNotebookError, find_notebook, is_notebook

Kind: TypeAlias = Literal["notebook", "file", "folder", "path"]

_TASK_PATHS: dict[str, Kind] = {
    "notebook_task.notebook_path": "notebook",
    "spark_python_task.python_file": "file",
    "sql_task.file.path": "file",
    "libraries.*.requirements": "file",
    "dbt_task.project_directory": "folder",
}
_NOT_LOCAL = re.compile(r"/|[A-Za-z][A-Za-z0-9+.-]*:|\$\{(resources|artifacts)\.")
_PIP_OPTION = re.compile(r"(-r|-e) +(.*)")
_REQUIREMENT = re.compile(r"-|[\w.-]+\s*(\[[^\]]*\])?\s*($|[<>=!~@;(])")
_EXTRAS = re.compile(r"(?<=\.whl)\[[^\]]*\]$")
_ARCHIVES = (".whl", ".jar", ".zip", ".tar.gz")


@dataclass
class PathTranslator:
    root: Path
    sync: SyncSet
    file_path: str
    report: Report
    require_files: bool
    builds_artifacts: bool
    _faults: dict[tuple[Path, Kind], str | None] = field(default_factory=dict)

    def translate(self, job: Node) -> None:
        if job.get("git_source").is_set:
            return
        for node, option, text, kind in _local_paths(job):
            node.value = option + self._workspace_path(node, text, kind)
        for node in list(local_libraries(job)):
            path = local_path(self.root, node, node.text)
            if os.path.isdir(path):  # noqa: PTH112
                node.value = self._workspace_path(node, node.text, "folder")
            else:
                node.value = _as_library(job, node, self._library(node))

    def start_at_root(self, job: Node) -> None:
        """A mutator can move a path from one task to another, so all must start at the same folder."""
        if job.get("git_source").is_set:
            return
        for node, option, text, _ in list(_local_paths(job)):
            node.value = option + os.path.relpath(local_path(self.root, node, text), self.root)
            node.at = RootedLocation(*node.at)
        for node in list(local_libraries(job)):
            node.value = _as_library(job, node, os.path.relpath(local_path(self.root, node, node.text), self.root))
            node.at = RootedLocation(*node.at)

    def _workspace_path(self, node: Node, text: str, kind: Kind) -> str:
        path = local_path(self.root, node, text)
        if (path, kind) not in self._faults:
            self._faults[path, kind] = self._find_fault(path, kind)
        if fault := self._faults[path, kind]:
            advice = " Separate folders with /." if "\\" in text else ""
            self.report.error(node.at, f"The {kind} {quoted(text)} {fault}{advice}")
            node.is_broken = True
            return text
        if kind == "notebook" and path.suffix.lower() in EXTENSIONS and not path.name.endswith(".designer.ipynb"):
            path = path.with_suffix("")
        return (self.file_path / path.relative_to(self.sync.root)).as_posix()

    def _find_fault(self, path: Path, kind: Kind) -> str | None:
        if not path.is_relative_to(self.sync.root):
            return f"is outside the folder that is synced, {self.sync.root}. Add its folder to 'sync.paths'."
        if not self.require_files:
            return None
        try:
            return self._inspect(path, kind)
        except MalformedNotebookError as error:
            return f"cannot be used: {str(error).removesuffix('.')}."
        except OSError as error:
            return f"cannot be read: {error.strerror}."

    def _inspect(self, path: Path, kind: Kind) -> str | None:
        if not path.exists():
            if kind == "notebook" and (found := find_notebook(path)):
                return f"must be written with its extension, as {found.name!r}."
            hint = self.report.did_you_mean(path.name, _neighbours(path))
            hint = hint or " A path starts at the YAML file in which it is written."
            return f"does not exist: there is no {quoted(os.path.relpath(path, self.root))} in the bundle.{hint}"
        if kind in ("folder", "path"):
            return "is not a folder." if kind == "folder" and not path.is_dir() else None
        if not path.is_file():
            return "is not a regular file."
        if kind == "file" and is_notebook(path):
            return "is a notebook. Run it with a notebook_task, or make it a plain file."
        if kind == "notebook" and not is_notebook(path):
            return "is a plain file. A notebook is .ipynb, or starts with the comment 'Databricks notebook source'."
        if self.sync.is_broken:
            return None
        if reason := self.sync.why_left_out(path):
            return f"is not synced to the workspace, because {reason}."
        if kind == "notebook" and (twin := self._find_twin(path)):
            return (
                f"has the same workspace path as the notebook {twin.name!r}. Rename one, or add it to 'sync.exclude'."
            )
        return None

    def _find_twin(self, notebook: Path) -> Path | None:
        """Notebooks lose their extensions in the workspace, so a task could end up running the other one."""
        others = (notebook.with_suffix(extension) for extension in EXTENSIONS if extension != notebook.suffix.lower())
        synced = (other for other in others if other.is_file() and not self.sync.why_left_out(other))
        return next(filter(is_notebook, synced), None)

    def _library(self, node: Node) -> str:
        """A library stays local, and may be outside the sync root: it is uploaded by itself, after any build."""
        pattern = _EXTRAS.sub("", node.text)
        if self.require_files and not self.builds_artifacts:
            folder = local_path(self.root, node, ".")
            if not expand_glob(pattern, folder):
                self.report.error(
                    node.at, f"The library {quoted(node.text)} matches no file, and no artifact builds it."
                )
        return os.path.relpath(local_path(self.root, node, node.text), self.sync.root)


def library_lists(job: Node) -> Iterator[Node]:
    for task in all_tasks(job):
        yield from task.find("libraries")
    yield from job.find("environments.*.spec.dependencies")
    yield from job.find("environments.*.spec.java_dependencies")


def local_libraries(job: Node) -> Iterator[Node]:
    for entries in library_lists(job):
        for entry in entries.items:
            if entry.is_collection:
                yield from (node for kind in ("whl", "jar") for node in entry.find(kind) if _is_local(node, node.text))
            elif _is_local(entry, entry.text) and not _is_requirement(entry.text):
                yield entry


def split_extras(library: str) -> tuple[str, str]:
    path = _EXTRAS.sub("", library)
    return path, library.removeprefix(path)


def _as_library(job: Node, node: Node, path: str) -> str:
    """Among dependencies, a bare name would be taken for a package's."""
    is_dependency = node in job.find("environments.*.spec.dependencies.*")
    return f"./{path}" if is_dependency and not path.startswith(".") else path


def _local_paths(job: Node) -> Iterator[tuple[Node, str, str, Kind]]:
    """Each with the pip option before it, if any."""
    for task in all_tasks(job):
        for pattern, kind in _TASK_PATHS.items():
            yield from ((node, "", node.text, kind) for node in task.find(pattern) if _is_local(node, node.text))
    for node in job.find("environments.*.spec.dependencies.*"):
        if (option := _PIP_OPTION.fullmatch(node.text)) and _is_local(node, option[2].strip()):
            yield node, f"{option[1]} ", option[2].strip(), "file" if option[1] == "-r" else "path"


def _neighbours(path: Path) -> Iterator[str]:
    """Lazy, so that a folder is listed only while suggestions are still made."""
    if path.parent.is_dir():
        yield from (each.name for each in path.parent.iterdir())


def _is_local(node: Node, text: str) -> bool:
    return bool(text) and not node.is_broken and not _NOT_LOCAL.match(text)


def _is_requirement(dependency: str) -> bool:
    is_file = _EXTRAS.sub("", dependency).endswith(_ARCHIVES) and not re.search(r"[@ ]", dependency)
    return not dependency.startswith(".") and not is_file and bool(_REQUIREMENT.match(dependency))
