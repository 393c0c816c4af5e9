"""The fields that a bundle may have. Those of a job come from the model of its settings."""

from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, Literal, TypeAlias, Union, get_args, get_origin

from headrace.model.json import FieldPath
from headrace.model.settings.base import Part
from headrace.model.settings.job import JobSettings


@dataclass(frozen=True, eq=False)
class Record:
    fields: dict[str, "Shape"]
    required: frozenset[str] = frozenset()


@dataclass(frozen=True)
class ListOf:
    item: "Shape"


@dataclass(frozen=True)
class MapOf:
    item: "Shape"


Shape: TypeAlias = Record | ListOf | MapOf | type
"""A type stands for a scalar, and `object` for anything."""


def shape_at(shape: Shape, path: FieldPath) -> Shape | None:
    for step in path:
        if isinstance(shape, ListOf | MapOf):
            shape = shape.item
        elif isinstance(shape, Record) and isinstance(step, str) and step in shape.fields:
            shape = shape.fields[step]
        else:
            return None
    return shape


def _from_annotation(annotation: Any, seen: dict[type, Record]) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return _from_annotation(next(each for each in arguments if each is not NoneType), seen)
    if origin is Literal:
        return str
    if origin in (list, dict):
        return (ListOf if origin is list else MapOf)(_from_annotation(arguments[-1], seen))
    kind: type = object if annotation is Any else annotation
    return _from_model(kind, seen) if issubclass(kind, Part) else kind


def _from_model(model: type[Part], seen: dict[type, Record]) -> Record:
    if model not in seen:
        fields = {info.alias or name: info for name, info in model.model_fields.items()}
        # Entered before its fields are, because a task can hold a task.
        seen[model] = Record({}, frozenset(name for name, info in fields.items() if info.is_required()))
        seen[model].fields.update({name: _from_annotation(info.annotation, seen) for name, info in fields.items()})
    return seen[model]


def _record(texts: str = "", required: str = "", /, **others: Shape) -> Record:
    """`texts` and `required` name the optional and the required fields that hold text."""
    return Record({**dict.fromkeys(f"{required} {texts}".split(), str), **others}, frozenset(required.split()))


_TEXTS = ListOf(str)
_TEXT_MAP = MapOf(str)
_PERMISSIONS = ListOf(_record("level user_name group_name service_principal_name"))
_LIFECYCLE = _record(prevent_destroy=bool)
_SECURABLE: dict[str, Shape] = {"grants": ListOf(_record("principal", privileges=_TEXTS)), "lifecycle": _LIFECYCLE}
_CONTAINER: dict[str, Shape] = {"properties": _TEXT_MAP, "custom_max_retention_hours": int, **_SECURABLE}

JOB_SETTINGS = _from_model(JobSettings, {})
BUNDLE_ONLY_FIELDS: dict[str, Shape] = {"permissions": _PERMISSIONS, "lifecycle": _LIFECYCLE}
SUPPORTED_RESOURCES = {
    "jobs": Record(JOB_SETTINGS.fields | BUNDLE_ONLY_FIELDS),
    "catalogs": _record(
        "comment storage_root connection_name provider_name share_name",
        "name",
        options=_TEXT_MAP,
        managed_encryption_settings=object,
        **_CONTAINER,
    ),
    "schemas": _record("comment storage_root", "catalog_name name", **_CONTAINER),
    "volumes": _record(
        "comment volume_type storage_location volume_path", "catalog_name schema_name name", **_SECURABLE
    ),
    "secret_scopes": _record(
        "backend_type", "name", keyvault_metadata=_TEXT_MAP, permissions=_PERMISSIONS, lifecycle=_LIFECYCLE
    ),
}
_OTHER_RESOURCES = _record(
    """alerts apps clusters dashboards database_catalogs database_instances experiments external_locations genie_spaces
    instance_pools job_runs model_serving_endpoints models pipelines postgres_branches postgres_catalogs
    postgres_databases postgres_endpoints postgres_projects postgres_roles postgres_synced_tables quality_monitors
    registered_models secrets sql_warehouses synced_database_tables vector_search_endpoints
    vector_search_indexes"""
)
RESOURCES = Record(
    {
        **{kind: MapOf(body) for kind, body in SUPPORTED_RESOURCES.items()},
        **dict.fromkeys(_OTHER_RESOURCES.fields, MapOf(MapOf(object))),
    }
)

_LOOKUP = _record(
    """alert cluster cluster_policy dashboard instance_pool job metastore notification_destination pipeline query
    service_principal warehouse"""
)
_VARIABLES = MapOf(_record("description type", default=object, value=object, lookup=_LOOKUP))
_GIT = _record("branch origin_url commit actual_branch bundle_root_path")
_PYTHON = _record("venv_path", resources=_TEXTS, mutators=_TEXTS)
_IN_ROOT_AND_TARGET: dict[str, Shape] = {
    "bundle": _record(
        "name uuid target environment mode cluster_id compute_id engine databricks_cli_version",
        git=_GIT,
        force=bool,
        terraform=object,
        deployment=_record(fail_on_active_runs=bool, lock=_record(enabled=bool, force=bool)),
    ),
    "variables": _VARIABLES,
    "workspace": _record(
        """host profile root_path file_path artifact_path state_path resource_path snapshot_path auth_type client_id
        account_id workspace_id metadata_service_url google_service_account azure_client_id azure_environment
        azure_login_app_id azure_tenant_id azure_workspace_resource_id""",
        azure_use_msi=bool,
        experimental_is_unified_host=bool,
        current_user=_record(
            "userName displayName id externalId short_name domain_friendly_name",
            name=_record("givenName familyName"),
            emails=ListOf(_record("value type", primary=bool)),
        ),
    ),
    "artifacts": MapOf(_record("type path build executable", files=ListOf(_record("source")), dynamic_version=bool)),
    "resources": RESOURCES,
    "sync": _record(paths=_TEXTS, include=_TEXTS, exclude=_TEXTS),
    "run_as": JOB_SETTINGS.fields["run_as"],
    "permissions": _PERMISSIONS,
    "presets": _record(
        "name_prefix trigger_pause_status",
        tags=_TEXT_MAP,
        jobs_max_concurrent_runs=int,
        pipelines_development=bool,
        source_linked_deployment=bool,
        artifacts_dynamic_version=bool,
    ),
}
_TARGETS = MapOf(_record("mode cluster_id compute_id", default=bool, git=_GIT, **_IN_ROOT_AND_TARGET))
ROOT = _record(
    include=_TEXTS,
    targets=_TARGETS,
    environments=_TARGETS,
    scripts=MapOf(_record("content", env=_TEXT_MAP)),
    python=_PYTHON,
    definitions=object,
    experimental=_record(
        scripts=_TEXT_MAP,
        python=_PYTHON,
        pydabs=object,
        immutable_folder=bool,
        python_wheel_wrapper=bool,
        record_deployment_history=bool,
        skip_artifact_cleanup=bool,
        skip_name_prefix_for_schema=bool,
        use_legacy_run_as=bool,
    ),
    **_IN_ROOT_AND_TARGET,
)
