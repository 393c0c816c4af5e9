"""Runs a bundle's own commands: its builds and its hooks."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from headrace.bundle.diagnostics import FatalError
from headrace.bundle.tree import Node

_RESTRICTED = "DATABRICKS_BUNDLE_RESTRICTED_CODE_EXECUTION"
_SHOWN_CHARACTERS = 20_000


@dataclass(frozen=True)
class Shell:
    root: Path
    environ: Mapping[str, str]

    def run_hook(self, config: Node, name: str) -> None:
        hook = config.get("experimental", "scripts", name)
        if hook.text:
            print(f"Running the {name} script.", file=sys.stderr, flush=True)
            print(self.run_script(f"The {name} script", hook, self.root), end="", file=sys.stderr, flush=True)

    def run_script(self, subject: str, script: Node, folder: Path, shell: str = "") -> str:
        """Gives its output. The first command that fails ends it."""
        shell = shell or ("bash" if shutil.which("bash", path=self._search_path()) else "sh")
        done = self.execute(subject, script, [shell, "-ec", script.text], folder)
        if done.returncode:
            raise failure(subject, script, done)
        return done.stdout

    def execute(
        self, subject: str, setting: Node, command: Sequence[str], folder: Path
    ) -> subprocess.CompletedProcess[str]:
        if self.environ.get(_RESTRICTED):
            raise FatalError(setting.at, f"{subject} cannot run, because {_RESTRICTED} is set.")
        try:
            return subprocess.run(
                command,
                cwd=folder,
                env={**self.environ, "PATH": self._search_path()},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
        except (OSError, ValueError) as error:
            raise FatalError(setting.at, f"{subject} cannot start: {error}.") from None

    def _search_path(self) -> str:
        """The user's own `python` and `uv` come before Headrace's."""
        from uv import find_uv_bin

        own = (str(Path(program).parent) for program in (sys.executable, find_uv_bin()))
        return os.pathsep.join([self.environ.get("PATH", os.defpath), *own])


def failure(subject: str, setting: Node, done: subprocess.CompletedProcess[str]) -> FatalError:
    output = done.stdout[-_SHOWN_CHARACTERS:].rstrip()
    return FatalError(setting.at, f"{subject} failed with exit status {done.returncode}.\n{output}".rstrip())
