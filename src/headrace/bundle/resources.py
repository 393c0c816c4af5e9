"""References between resources, and the catalogs, schemas and volumes."""

import hashlib
import re
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from headrace.bundle import schema
from headrace.bundle.conform import conform, drop_empty_text
from headrace.bundle.diagnostics import Location, Report, quoted
from headrace.bundle.substitution import REFERENCE, Resolver, parse_path
from headrace.bundle.tree import Node, dotted
from headrace.bundle.workspace import normalize_name
from headrace.model.json import FieldPath

_NAME_PARTS = {
    "catalogs": ("name",),
    "schemas": ("catalog_name", "name"),
    "volumes": ("catalog_name", "schema_name", "name"),
}
_UNITY_CATALOG_NAME = re.compile(r"[^. /`\x00-\x1f\x7f]{1,255}")


def placeholder_id(kind: str, name: str) -> str:
    """Stable, and a number too large to be the id of a real job."""
    digest = hashlib.sha256(f"{kind}/{name}".encode(errors="replace")).hexdigest()
    return str(9 * 10**15 + int(digest[:10], 16))


def check_resource_keys(config: Node, report: Report) -> None:
    for kind, group in config.get("resources").entries.items():
        for key, body in group.entries.items():
            if REFERENCE.search(key):
                report.error(body.at, f"The resource key {quoted(key)} cannot hold a reference.")
            elif kind not in schema.SUPPORTED_RESOURCES:
                message = f"Headrace does not create {kind}, so {quoted(key)} is skipped and gets a placeholder id."
                report.warn(body.at, message)
            elif not body.is_set:
                report.missing(body.at, f"The resource {quoted(key)} is empty. Indent its settings under it.")
                body.is_broken = True


def complete_catalog_resources(config: Node) -> None:
    resources = config.get("resources")
    prefix = config.get("presets", "name_prefix").text
    for pipeline in resources.find("pipelines.*"):
        # A new node, because pipelines that share an anchor share this one.
        if (name := pipeline.get("name")).text and not name.is_broken:
            pipeline.put("name", Node(prefix + name.text, name.at))
    if config.get("experimental", "skip_name_prefix_for_schema").value is True:
        prefix = ""
    prefix = normalize_name(prefix) + ("_" if prefix.strip().endswith("]") else "")

    # A literal name of one of the bundle's own schemas or catalogs follows it when it gets a prefix.
    own = {
        tuple(body.get(part).text for part in _NAME_PARTS[kind]): _name_reference(kind, key, kind_prefix, body)
        for kind, kind_prefix in (("catalogs", ""), ("schemas", prefix))
        for key, body in resources.get(kind).entries.items()
    }
    for volume in resources.find("volumes.*"):
        name = volume.get("schema_name")
        name.value = own.get((volume.get("catalog_name").text, name.text), name.value)
        volume.fill("volume_type", "MANAGED")
    for name in (*resources.find("volumes.*.catalog_name"), *resources.find("schemas.*.catalog_name")):
        name.value = own.get((name.text,), name.value)
    for name in resources.find("schemas.*.name"):
        name.value = prefix + name.text if name.text else name.value


def _name_reference(kind: str, key: str, prefix: str, body: Node) -> str:
    reference = f"${{resources.{kind}.{key}.name}}"
    # A key such as `01_raw` cannot be written in a reference.
    return reference if REFERENCE.fullmatch(reference) and "." not in key else prefix + body.get("name").text


def add_volume_paths(config: Node) -> None:
    for volume in config.find("resources.volumes.*"):
        parts = [volume.get(part) for part in _NAME_PARTS["volumes"]]
        path = "/".join(["/Volumes", *(part.text for part in parts)])
        volume.put("volume_path", Node(path, volume.at, is_broken=any(part.is_broken for part in parts)))


def as_validated(config: Node, deployed: Node) -> Node:
    """The official `bundle validate` resolves volume paths, and no other reference to a resource."""
    volumes = deployed.get("volumes").entries
    for key, volume in volumes.items():
        config.get("resources", "volumes", key).put("volume_path", volume.get("volume_path"))
    if not volumes:
        return config

    def is_volume_path(path: FieldPath) -> bool:
        return path[:2] == ("resources", "volumes") and path[3:] == ("volume_path",) and path[2] in volumes

    return Resolver(config, Report(), is_volume_path).resolve(config)


def as_deployed(config: Node, job_ids: Mapping[str, int], report: Report, *, may_lack_some: bool) -> Node:
    """The supported resources, with their references to resources resolved."""

    def output_field(path: FieldPath, at: Location) -> Node | None:
        if len(path) < 4:
            return None
        kind, key, field = map(str, path[1:4])
        exists = key in config.get("resources", kind).entries
        if exists and kind == "jobs" and path[3:] == ("id",):
            return Node(job_ids[key], at)
        if exists and kind == "secret_scopes" and path[3:] == ("id",):
            return config.get("resources", kind, key, "name")
        if exists and kind in _NAME_PARTS and path[3:] in (("id",), ("full_name",)):
            return Node(".".join(f"${{resources.{kind}.{key}.{part}}}" for part in _NAME_PARTS[kind]), at)
        if exists and kind in schema.SUPPORTED_RESOURCES and field != "url":
            return Node("", at) if schema.shape_at(schema.ROOT, path) is str else None
        if not exists and not may_lack_some:
            return None
        if not exists or field != "id":
            report.warn(at, f"Headrace does not know ${{{dotted(path)}}}, so it gets a placeholder.")
        return Node(placeholder_id(kind, key), at)

    resolver = Resolver(config, report, lambda path: path[0] == "resources", output_field)
    resources = config.get("resources")
    groups = {kind: group for kind, group in resources.entries.items() if kind in schema.SUPPORTED_RESOURCES}
    deployed = conform(resolver.resolve(Node(groups, resources.at)), schema.RESOURCES, report, is_final=True)
    drop_empty_text(deployed, schema.RESOURCES)
    return deployed


def check_catalog_resources(deployed: Node, report: Report) -> None:
    for kind, parts in _NAME_PARTS.items():
        for key, body in deployed.get(kind).entries.items():
            for part in parts:
                name = body.get(part)
                if not name.is_set:
                    report.error(body.at, f"The {kind.removesuffix('s')} {quoted(key)} needs a {part!r}.")
                elif not name.is_broken and not _UNITY_CATALOG_NAME.fullmatch(name.text):
                    rule = "1 to 255 characters, with no period, space, slash, backtick or control character"
                    report.error(name.at, f"{quoted(name.text)} is not a valid name in Unity Catalog: it takes {rule}.")
    for volume_type in deployed.find("volumes.*.volume_type"):
        if volume_type.text not in ("MANAGED", "EXTERNAL") and not volume_type.is_broken:
            report.error(volume_type.at, f"volume_type must be MANAGED or EXTERNAL, not {quoted(volume_type.text)}.")


def check_job_order(config: Node, report: Report) -> None:
    """A job is created after those whose ids it uses, which a cycle makes impossible."""
    uses: dict[str, dict[str, Location]] = {}
    for key, job in config.get("resources", "jobs").entries.items():
        paths = ((parse_path(text), node.at) for node in job.walk() for text in REFERENCE.findall(node.text))
        uses[key] = {str(path[2]): at for path, at in paths if path[:2] + path[3:] == ("resources", "jobs", "id")}
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        report.error(uses[cycle[0]][cycle[1]], f"These jobs need each other's ids in a cycle: {' -> '.join(cycle)}.")
