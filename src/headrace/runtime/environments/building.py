"""Builds one layer, with uv."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.utils import canonicalize_name
from uv import find_uv_bin

from headrace.model.environments import Environment
from headrace.runtime.context import NotInstalledError
from headrace.runtime.environments.requirements import Requirements

# Headrace supplies these itself, and each would put a `pyspark` or `delta` of its own in the way.
_SUPPLIED = ("pyspark", "pyspark-client", "pyspark-connect", "databricks-connect", "delta-spark")
_AS_PIP_WOULD = ("--index-strategy", "unsafe-best-match", "--no-sources", "--compile-bytecode")
_STAND_IN = "STAND-IN"
# Later releases refuse to load beside NumPy 1, and their metadata does not say so.
_PYARROW_FOR_OLD_NUMPY = "pyarrow>=18,<26"


def build(environment: Environment, requirements: Requirements, below: Sequence[str], options: Sequence[str]) -> None:
    # The files may hold the passwords of indexes, so they do not stay.
    with TemporaryDirectory() as scratch:
        lists = {"requirements": requirements.wanted, "constraints": requirements.constraints, "excludes": _SUPPLIED}
        for name, lines in lists.items():
            Path(scratch, f"{name}.txt").write_text("".join(f"{line}\n" for line in lines))
        files = [f"--{name}={name}.txt" for name, lines in lists.items() if lines]
        # By itself, uv would not see that a source file has changed.
        fresh = ["--refresh"] if requirements.has_source_folders else []
        _uv(scratch, "venv", "--python", sys.executable, str(environment.folder))
        with _seeing_what_is_below(environment):
            install = ["pip", "install", f"--python={environment.python}", *files, *_AS_PIP_WOULD, *fresh, *options]
            _uv(scratch, *install)
            if _has_old_numpy_alone(environment):
                try:
                    _uv(scratch, *install, _PYARROW_FOR_OLD_NUMPY)
                except NotInstalledError as error:
                    # A task that uses no Spark does not need it.
                    print(f"With NumPy 1, Spark needs {_PYARROW_FOR_OLD_NUMPY}. {error}")
    installed = sorted(f"{each.name} {each.version}" for each in distributions(path=[str(environment.packages)]))
    print(f"Installed {', '.join(installed) or 'nothing, since all of it is there already'}.")
    # Its name puts it after the layer's own paths.
    links = "".join(f"import site; site.addsitedir({folder!a})\n" for folder in below)
    (environment.packages / "~below.pth").write_text(links)
    os.sync()
    environment.stamp.touch()


def _has_old_numpy_alone(environment: Environment) -> bool:
    def is_installed(pattern: str) -> bool:
        return any(environment.packages.glob(f"{pattern}.dist-info/INSTALLER"))

    return is_installed("numpy-1.*") and not is_installed("pyarrow-*")


def _uv(folder: str, *arguments: str) -> None:
    done = subprocess.run([find_uv_bin(), *arguments], cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        reason = "\n".join(line for line in done.stderr.splitlines() if not line.startswith("Using Python "))
        raise NotInstalledError(f"Library installation failed.\n{reason}".strip())


@contextmanager
def _seeing_what_is_below(environment: Environment) -> Iterator[None]:
    """uv looks only in the layer itself. For a while that lists, with none of their files, the packages below it."""
    names = set()
    for each in distributions(
        path=[folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))]
    ):
        metadata = each.read_text("METADATA")
        if metadata and (name := canonicalize_name(each.name).replace("-", "_")) not in names:
            names.add(name)
            stand_in = environment.packages / f"{name}-{each.version}.dist-info"
            stand_in.mkdir()
            for file, text in (("METADATA", metadata), ("RECORD", ""), (_STAND_IN, "")):
                (stand_in / file).write_text(text)
    yield
    for mark in environment.packages.glob(f"*.dist-info/{_STAND_IN}"):
        if not (mark.parent / "INSTALLER").exists():
            shutil.rmtree(mark.parent)
