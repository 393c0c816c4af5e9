"""The user, the workspace paths, and the references that are resolved on loading."""

import posixpath
import re
import zlib

from headrace.bundle import limits, schema
from headrace.bundle.diagnostics import FatalError, Location, Report, quoted
from headrace.bundle.substitution import Resolver
from headrace.bundle.tree import Node
from headrace.model.json import FieldPath

# The root comes first, because the others start from it.
PATH_DEFAULTS = {
    "root_path": "~/.bundle/${bundle.name}/${bundle.target}",
    "file_path": "${workspace.root_path}/files",
    "artifact_path": "${workspace.root_path}/artifacts",
    "state_path": "${workspace.root_path}/state",
    "resource_path": "${workspace.root_path}/resources",
}
_DOUBLED_PREFIX = re.compile(rf"/Workspace/?(\$\{{workspace\.(?:{'|'.join(PATH_DEFAULTS)})\}})")


def normalize_name(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def fill_workspace(config: Node, user: str) -> None:
    workspace = config.fill("workspace", {})
    short_name = normalize_name(user.partition("@")[0])
    workspace.put(
        "current_user",
        {
            "userName": user,
            "displayName": user.partition("@")[0],
            "emails": [{"value": user, "type": "work", "primary": True}],
            "id": str(zlib.crc32(user.encode(errors="replace"))),
            "short_name": short_name,
            "domain_friendly_name": short_name.replace("_", "-"),
        },
    )
    for field, default in PATH_DEFAULTS.items():
        if not workspace.get(field).text:
            workspace.put(field, default)


def configuration_resolver(config: Node, report: Report) -> Resolver:
    return Resolver(config, report, lambda path: path[0] in ("bundle", "workspace", "variables"), _empty_value)


def resolve_configuration(config: Node, user: str, report: Report) -> Node:
    """Resolves every reference but those to resources."""
    _drop_doubled_prefixes(config, report)
    workspace, resolver = config.get("workspace"), configuration_resolver(config, report)
    for field in PATH_DEFAULTS:
        workspace.put(field, _absolute(field, resolver.resolve(workspace.get(field)), user, report))
    return resolver.resolve(config)


def _drop_doubled_prefixes(config: Node, report: Report) -> None:
    for node in config.walk():
        if match := _DOUBLED_PREFIX.search(node.text):
            report.warn(node.at, f"{match[1]} starts with /Workspace already, so the one in front of it is dropped.")
            node.value = _DOUBLED_PREFIX.sub(r"\1", node.text)


def _empty_value(path: FieldPath, at: Location) -> Node | None:
    """A known field that is unset gives the empty value of its type."""
    shape = schema.shape_at(schema.ROOT, path)
    return Node(shape(), at) if path[0] != "variables" and isinstance(shape, type) and shape is not object else None


def _absolute(field: str, node: Node, user: str, report: Report) -> Node:
    if node.is_broken:
        return node
    path = f"/Users/{user}{node.text[1:]}" if node.text.startswith("~/") else node.text
    if not path.startswith(("/Workspace/", "/Volumes/")):
        path = f"/Workspace/{path}"
    path = posixpath.normpath(path)
    if len(path) > limits.WORKSPACE_PATH_CHARACTERS:
        limit = limits.WORKSPACE_PATH_CHARACTERS
        raise FatalError(node.at, f"workspace.{field} is longer than the limit of {limit:,} characters.")
    homes = ("/Workspace/",) if field == "file_path" else ("/Workspace/", "/Volumes/")
    if not path.startswith(homes) or "\0" in path:
        report.error(node.at, f"workspace.{field} must be a folder inside /Workspace, but it is {quoted(path)}.")
        return Node(path, node.at, is_broken=True)
    return Node(path, node.at)
