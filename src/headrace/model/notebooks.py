"""Notebook files: what counts as one, and the cells in it."""

import json
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

# Extension: language and comment mark.
_SOURCE_FORMATS = {".py": ("python", "#"), ".sql": ("sql", "--"), ".scala": ("scala", "//"), ".r": ("r", "#")}
EXTENSIONS = (*_SOURCE_FORMATS, ".ipynb")


class MalformedNotebookError(ValueError):
    pass


@dataclass(frozen=True)
class Cell:
    number: int
    """From 1, counting every cell as an editor shows them."""
    source: str
    first_line: int | None = None
    """Where `source` starts in a source-format file."""
    title: str = ""


@dataclass(frozen=True)
class Notebook:
    language: str
    cells: list[Cell]
    widget_defaults: dict[str, str]
    prose: list[Cell] = field(default_factory=list)
    """Jupyter's Markdown cells, as `%md` cells."""


def is_notebook(path: Path) -> bool:
    """Raises MalformedNotebookError for an `.ipynb` file that is not one."""
    extension = path.suffix.lower()
    if extension == ".ipynb":
        read_notebook(path)
        return True
    if extension not in _SOURCE_FORMATS:
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(100).rstrip() == f"{_SOURCE_FORMATS[extension][1]} Databricks notebook source"


def find_notebook(path: Path) -> Path | None:
    """The file behind a notebook path, which in a workspace has no extension."""
    spellings = ("", *EXTENSIONS, *(extension.upper() for extension in EXTENSIONS))
    candidates = (Path(f"{path}{extension}") for extension in spellings)
    return next((file for file in candidates if file.is_file() and is_notebook(file)), None)


def read_notebook(path: Path) -> Notebook:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise MalformedNotebookError(f"{path.name} is not UTF-8 text ({error}). Save it as UTF-8.") from None
    if path.suffix.lower() != ".ipynb":
        return parse_source(text, path.suffix.lower())
    try:
        return _parse_jupyter(json.loads(text))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        raise MalformedNotebookError(f"{path.name} is not a valid Jupyter notebook: {cause}") from None


def parse_source(text: str, extension: str) -> Notebook:
    language, mark = _SOURCE_FORMATS[extension]
    separator = f"{mark} COMMAND ----------"
    lines = list(enumerate(text.split("\n"), start=1))[1:]
    groups = groupby(lines, key=lambda line: line[1].strip() == separator)
    bodies = [list(group) for is_separator, group in groups if not is_separator]
    return Notebook(language, [_source_cell(number, body, mark) for number, body in enumerate(bodies, start=1)], {})


def _source_cell(number: int, lines: list[tuple[int, str]], mark: str) -> Cell:
    title = ""
    start = 0
    while start < len(lines) and (not lines[start][1].strip() or lines[start][1].startswith(f"{mark} DBTITLE ")):
        title = lines[start][1].partition(",")[2].strip() or title
        start += 1
    if start == len(lines):
        return Cell(number, "", title=title)
    magic = f"{mark} MAGIC"
    code = [line for _, line in lines[start:]]
    if code[0].startswith(magic):
        code = [line.removeprefix(magic).removeprefix(" ") if line.startswith(magic) else line for line in code]
    return Cell(number, "\n".join(code).rstrip(), lines[start][0], title)


def _parse_jupyter(document: Any) -> Notebook:
    if document["nbformat"] < 4:
        raise ValueError("its nbformat is older than 4")
    settings = document["metadata"].get("application/vnd.databricks.v1+notebook", {})
    cells = [
        Cell(
            number,
            "".join(cell["source"]).replace("\r\n", "\n"),
            title=cell.get("metadata", {}).get("application/vnd.databricks.v1+cell", {}).get("title") or "",
        )
        for number, cell in enumerate(document["cells"], start=1)
        if cell["cell_type"] == "code"
    ]
    widgets = {name: str(widget.get("currentValue", "")) for name, widget in (settings.get("widgets") or {}).items()}
    prose = [
        Cell(number, "%md\n" + "".join(cell.get("source") or ""))
        for number, cell in enumerate(document["cells"], start=1)
        if cell["cell_type"] == "markdown"
    ]
    return Notebook((settings.get("language") or "python").lower(), cells, widgets, prose)
