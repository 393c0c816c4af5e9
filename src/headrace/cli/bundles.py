"""Finding and loading the bundle that a command is about."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from headrace.app.settings import Settings
from headrace.bundle.bundle import Bundle
from headrace.bundle.load import load_bundle
from headrace.bundle.lookups import Finder
from headrace.cli.printing import counted, print_json
from headrace.model.errors import InvalidParameterError
from headrace.model.json import Json

if TYPE_CHECKING:
    from headrace.app.connection import Connection


@dataclass(frozen=True)
class BundleChoice:
    directory: Path | None
    target: str | None
    variables: list[str]
    environment: Mapping[str, str] = field(default_factory=dict)
    """The BUNDLE_VAR_ variables of an earlier run. Those that are set now win."""
    run_code: bool = True

    @classmethod
    def from_origin(cls, origin: Json) -> "BundleChoice":
        return cls(Path(origin["root"]), origin["target"], origin["variables"], origin["environment"])

    def origin(self, bundle: Bundle) -> Json:
        """What a run keeps, so that a repair can load the same bundle from any folder and any shell."""
        environment = {name: value for name, value in os.environ.items() if name.startswith("BUNDLE_VAR_")}
        return {
            "root": str(bundle.root),
            "target": bundle.target,
            "variables": self.variables,
            "environment": environment,
        }

    def load(self, settings: Settings) -> Bundle:
        return self.load_as(_user_of(settings), partial(_find, settings))

    def load_as(self, user: str, find: Finder) -> Bundle:
        environ = {**self.environment, **os.environ}
        bundle = load_bundle(
            self.directory,
            target=self.target,
            variables=self.variables,
            user=user,
            environ=environ,
            find=find,
            run_code=self.run_code,
        )
        for warning in bundle.warnings:
            print(warning, file=sys.stderr)
        return bundle


def find_through(connection: "Connection", kind: str, name: str) -> list[str]:
    from headrace.service.lookups import ids_named

    return connection.call(ids_named, kind, name)


def _find(settings: Settings, kind: str, name: str) -> list[str]:
    """Validating makes no home."""
    if not settings.url and not settings.home.exists():
        return []
    from headrace.app.connection import connect

    with connect(settings) as connection:
        return find_through(connection, kind, name)


def _user_of(settings: Settings) -> str:
    """A bundle's paths and names depend on who deploys it."""
    if not settings.url:
        return settings.user
    from headrace.app.connection import connect
    from headrace.service.identity import own_name

    with connect(settings) as connection:
        return connection.call(own_name)


def validate_bundle(settings: Settings, choice: BundleChoice, *, strict: bool, as_json: bool) -> None:
    bundle = choice.load(settings)
    if strict and bundle.warnings:
        raise InvalidParameterError(
            f"The bundle has {counted(len(bundle.warnings), 'warning')}, and --strict allows none."
        )
    if as_json:
        print_json(bundle.config)
    else:
        jobs = f"{counted(len(bundle.job_keys), 'job')}{': ' if bundle.job_keys else ''}{', '.join(bundle.job_keys)}"
        print(f"Bundle {bundle.name} is valid for target {bundle.target}. It has {jobs}.")


def choose_job(bundle: Bundle, key: str | None) -> str:
    keys = bundle.job_keys
    if not keys:
        raise InvalidParameterError(f"Bundle {bundle.name} has no job in target {bundle.target}.")
    if key is None and len(keys) == 1:
        return keys[0]
    if key is not None and key.removeprefix("jobs.") in keys:
        return key.removeprefix("jobs.")
    fault = "has several jobs" if key is None else f"has no job '{key}'"
    raise InvalidParameterError(f"Bundle {bundle.name} {fault}. Name one of: {', '.join(keys)}.")
