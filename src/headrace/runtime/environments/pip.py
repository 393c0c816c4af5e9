"""`%pip`, for one notebook alone."""

import argparse
import shlex
from importlib.metadata import distributions
from pathlib import Path
from typing import NoReturn

from packaging.requirements import InvalidRequirement, Requirement

from headrace.runtime import environments
from headrace.runtime.context import NotInstalledError, TaskContext, UnsupportedError

# Each becomes a line, as it would stand in a requirements file.
_LINES = {"-r": "--requirement", "-c": "--constraint", "-e": "--editable", "-f": "--find-links", "-i": "--index-url"}
_LONG_LINES = ("--extra-index-url", "--only-binary", "--no-binary")
_SWITCHES = {"--no-deps": "--no-deps", "--no-index": "--no-index", "--pre": "--prerelease=allow"}
_NO_EFFECT = (
    *("--quiet", "--verbose", "--no-cache-dir", "--no-cache", "--force-reinstall", "--ignore-installed", "--user"),
    *(
        "--disable-pip-version-check",
        "--no-warn-script-location",
        "--no-warn-conflicts",
        "--no-input",
        "--prefer-binary",
    ),
    *("-q", "-v", "-I"),
)
_VALUES_WITH_NO_EFFECT = ("--progress-bar", "--timeout", "--default-timeout", "--retries", "--root-user-action")


class PipError(Exception):
    """Unlike a library of the task's, this is the failure of a cell."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise PipError(f"%pip install: {message}.")


def run(context: TaskContext, line: str) -> None:
    words = shlex.split(line, comments=True)
    command = next((word for word in words if not word.startswith("-")), "")
    if command == "install":
        words.remove(command)
        _install(context, words)
    elif command in ("list", "freeze", "show"):
        named = {word.lower() for word in words[1:]} if command == "show" else None
        # The first of each name is the one that an import finds.
        versions = {each.name: each.version for each in reversed(list(distributions()))}
        print(*sorted(f"{name}=={v}" for name, v in versions.items() if not named or name.lower() in named), sep="\n")
    else:
        raise UnsupportedError(f"%pip {command}")


def _install(context: TaskContext, words: list[str]) -> None:
    parser = _Parser(add_help=False)
    parser.add_argument("packages", nargs="*")
    for names in (*_LINES.items(), *((name,) for name in (*_LONG_LINES, "--trusted-host", *_VALUES_WITH_NO_EFFECT))):
        parser.add_argument(*names, dest=names[-1], action="append", default=[])
    for name in (*_SWITCHES, *_NO_EFFECT):
        parser.add_argument(name, dest=name, action="store_true")
    parser.add_argument("-U", "--upgrade", action="store_true")
    given = vars(parser.parse_intermixed_args(words))
    lines = [f"{name} {value}" for name in (*_LINES.values(), *_LONG_LINES) for value in given[name]]
    options = [option for name, option in _SWITCHES.items() if given[name]]
    options += [f"--allow-insecure-host={host}" for host in given["--trusted-host"]]
    if given["upgrade"]:
        # uv's own --upgrade would take all their dependencies along, and pip's does not.
        options += [f"--upgrade-package={name}" for name in filter(None, map(_name_in, given["packages"]))]
    try:
        environment = environments.ensure(context, [*lines, *given["packages"]], options, Path.cwd())
    except NotInstalledError as error:
        raise PipError(str(error)) from None
    environments.activate(context, environment)


def _name_in(requirement: str) -> str | None:
    try:
        return Requirement(requirement).name
    except InvalidRequirement:
        return None
