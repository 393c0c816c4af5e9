"""From a task to the facts of all the code that it runs."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from headrace.analysis.code.facts import ANY, Does, Fact
from headrace.analysis.code.python import PythonReader
from headrace.model import limits
from headrace.model.notebooks import Cell, MalformedNotebookError, read_notebook
from headrace.model.plan import NOTEBOOK, SCRIPT, SQL, JobPlan, TaskPlan, reachable
from headrace.rules.launch import git_source_of

_MAGIC = re.compile(r"\s*%%?([\w-]+)")
_JUPYTER_SOURCE = re.compile(r'"source": *(\[\n)?')
_UNREAD_LANGUAGES = ("scala", "r")
_OTHER_CELLS = ("md", "md-sandbox", "sh", "fs", "pip")
_UNKNOWN = Fact(Does.DECLARE_WIDGET, ANY)
"""Code that cannot be read may declare any widget."""


class UnreadableError(Exception):
    """Its message ends the sentence "… was not read, because"."""


Locate: TypeAlias = Callable[[str, str], tuple[Path, str]]
"""Given a workspace path and a type of task, the file and its name in findings. Raises UnreadableError."""


@dataclass
class Code:
    facts: list[Fact] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """What could not be read, in sentences."""

    def that(self, does: Does) -> list[Fact]:
        return [fact for fact in self.facts if fact.does is does]


class CodeReader:
    def __init__(self, locate: Locate) -> None:
        self._locate = locate
        self._files: dict[tuple[str, str], Code] = {}
        self.texts: dict[str, str] = {}
        """Of the files that were read, by their name in findings."""

    def of_task(self, plan: JobPlan, task: TaskPlan) -> Code:
        """Without what is in functions that nothing calls."""
        fields = {NOTEBOOK: "notebook_path", SCRIPT: "python_file", SQL: "path"}
        path = task.body.get("file", task.body).get(fields[task.kind]) if task.kind in fields else None
        if path is None:
            return Code()
        if git_source_of(plan, task) and not path.startswith("/Workspace/"):
            return Code([_UNKNOWN], [f"{path} was not read, because it comes from git."])
        whole = Code()
        self._gather(path, task.kind, whole)
        calls = defaultdict(list)
        for fact in whole.that(Does.MENTION):
            calls[fact.function].append(fact.name)
        called = reachable([""], calls)
        return Code(
            [each for each in whole.facts if each.function in called and each.does is not Does.MENTION], whole.gaps
        )

    def _gather(self, path: str, kind: str, whole: Code) -> None:
        """Puts each notebook in the place of the first `%run` of it."""
        seen = {path}
        waiting = [(path, fact) for fact in reversed(self._open(path, kind, whole))]
        while waiting:
            here, fact = waiting.pop()
            if fact.does is not Does.RUN:
                whole.facts.append(fact)
            elif (target := posixpath.normpath(posixpath.join(posixpath.dirname(here), fact.name))) not in seen:
                seen.add(target)
                waiting += [(target, each) for each in reversed(self._open(target, NOTEBOOK, whole))]

    def _open(self, path: str, kind: str, whole: Code) -> list[Fact]:
        if (path, kind) not in self._files:
            try:
                self._files[path, kind] = self._read(*self._locate(path, kind), kind)
            except (UnreadableError, MalformedNotebookError, OSError) as error:
                cause = error.strerror if isinstance(error, OSError) else str(error).removesuffix(".")
                self._files[path, kind] = Code([_UNKNOWN], [f"{path} was not read, because {cause}."])
        whole.gaps += self._files[path, kind].gaps
        return self._files[path, kind].facts

    def _read(self, file: Path, name: str, kind: str) -> Code:
        if file.stat().st_size > limits.IMPORT_BYTES:
            raise UnreadableError(f"it is larger than {limits.IMPORT_BYTES // limits.MIB} MiB")
        text = self.texts[name] = file.read_text(encoding="utf-8-sig", errors="replace")
        code, python = Code(), PythonReader()
        if kind == NOTEBOOK:
            notebook = read_notebook(file)
            code.facts += [Fact(Does.DECLARE_WIDGET, widget) for widget in notebook.widget_defaults]
            parts = [(*_language_of(cell, notebook.language), _lines_of(cell, text)) for cell in notebook.cells]
        else:
            parts = [("python" if kind == SCRIPT else "sql", text, lambda line: line)]
        for language, source, in_file in parts:
            try:
                code.facts += [
                    each
                    if each.does is Does.MENTION
                    else replace(each, file=name, line=in_file(each.line), statement_line=in_file(each.statement_line))
                    for each in _facts(language, source, python, kind)
                ]
            except SyntaxError as error:
                code.facts.append(_UNKNOWN)
                code.gaps.append(f"The code at {name}:{in_file(error.lineno or 1)} was not read: {error.msg}.")
        return code


def _facts(language: str, source: str, python: PythonReader, kind: str) -> list[Fact]:
    if language in ("python", "py"):
        return python.facts(source)
    if language == "sql":
        # Importing sqlglot takes longer than checking most bundles.
        from headrace.analysis.code.sql import sql_facts

        return sql_facts(source, "notebook" if kind == NOTEBOOK else "file")
    if language in _UNREAD_LANGUAGES and source.strip():
        raise SyntaxError("it is neither Python nor SQL")
    return list(_run_facts(source)) if language == "run" else []


def _run_facts(source: str) -> Iterator[Fact]:
    try:
        target, *arguments = shlex.split(source, comments=True)
    except ValueError:
        raise SyntaxError("%run takes a path") from None
    yield from (Fact(Does.DECLARE_WIDGET, each.removeprefix("$").partition("=")[0]) for each in arguments)
    yield Fact(Does.RUN, target)


def _language_of(cell: Cell, default: str) -> tuple[str, str]:
    """And its code, on the lines that it has in the cell."""
    magic = _MAGIC.match(cell.source)
    if not magic:
        return default, cell.source
    rest = "\n" * magic[0].count("\n") + cell.source[magic.end() :].lstrip(" \t")
    is_language = magic[1] in ("python", "py", "sql", "run", *_UNREAD_LANGUAGES, *_OTHER_CELLS)
    return (magic[1], rest) if is_language or default != "python" else (default, cell.source)


def _lines_of(cell: Cell, text: str) -> Callable[[int], int]:
    """From a line of the cell to one of its file. Jupyter writes each line of a cell on a line of the JSON."""
    if cell.first_line is not None or not cell.source:
        return lambda line: (cell.first_line or 1) + line - 1
    key = next(islice(_JUPYTER_SOURCE.finditer(text), cell.number - 1, None), None)
    start = text.count("\n", 0, key.start()) + 1 if key else 1
    return lambda line: start + line if key and key[1] else start
