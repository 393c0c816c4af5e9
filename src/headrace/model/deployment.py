"""A bundle as it is sent to be deployed, and what a deploy or a destroy changes."""

from dataclasses import dataclass, field

from headrace.model.json import Json


@dataclass(frozen=True)
class Place:
    root_path: str
    """What tells one deployed bundle from another."""
    file_path: str
    artifact_path: str = ""


@dataclass(frozen=True)
class BundleFile:
    digest: str
    """SHA-256, in hexadecimal."""
    executable: bool


@dataclass(frozen=True)
class BundleJob:
    stand_in: int
    """What the bundle's settings hold in place of this job's id. Only the server deals in real ids."""
    settings: Json
    access_list: list[dict[str, str]]


@dataclass(frozen=True)
class Deployment:
    place: Place
    files: dict[str, BundleFile]
    jobs: dict[str, BundleJob]
    folder_access_list: list[dict[str, str]]
    catalogs: list[Json]
    schemas: list[Json]
    volumes: list[Json]
    libraries: dict[str, BundleFile] = field(default_factory=dict)
    keeps_old_libraries: bool = False
    secret_scopes: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    """Their access lists, by name."""


@dataclass(frozen=True)
class Piece:
    """Of an upload."""

    digest: str
    offset: int
    data: bytes


@dataclass(frozen=True)
class Change:
    action: str
    """created, updated or deleted."""
    kind: str
    """job, file, library, permissions, catalog, schema, volume, grants or secret_scope."""
    name: str


@dataclass(frozen=True)
class Outcome:
    job_ids: dict[str, int]
    changes: list[Change] = field(default_factory=list)


@dataclass(frozen=True)
class Deployed:
    job_ids: dict[str, int]
    files: list[str]
