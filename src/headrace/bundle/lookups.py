"""Variables whose value is the id of an object with a given name."""

from collections.abc import Callable
from typing import TypeAlias

from headrace.bundle.diagnostics import Report, quoted
from headrace.bundle.resources import placeholder_id
from headrace.bundle.substitution import REFERENCE, parse_path
from headrace.bundle.tree import Node, as_text
from headrace.bundle.workspace import configuration_resolver

Finder: TypeAlias = Callable[[str, str], list[str]]
"""Gives the ids of the objects of a kind that have a name."""

_KINDS_HERE = ("job", "notification_destination", "query", "service_principal")


def look_up_variables(config: Node, find: Finder, report: Report) -> None:
    """Those that have no value yet. The others are assigned first, since a lookup's name may use them."""
    for name, variable in config.get("variables").entries.items():
        if not variable.get("value").is_set:
            found = _look_up(name, config, find, report)
            variable.put("value", Node(found, variable.get("lookup").at, is_broken=found is None))


def _look_up(name: str, config: Node, find: Finder, report: Report) -> str | None:
    lookup = config.get("variables", name, "lookup")
    if len(lookup.entries) != 1:
        report.error(lookup.at, f"The lookup of {quoted(name)} must name exactly one object, as in `warehouse: NAME`.")
        return None
    ((kind, written),) = lookup.entries.items()
    for path in map(parse_path, REFERENCE.findall(written.text)):
        if path[0] == "variables" and config.get(*path[:2], "lookup").entries:
            report.error(written.at, f"The lookup of {quoted(name)} cannot use a variable that is a lookup too.")
            return None
    if (resolved := configuration_resolver(config, report).resolve(written)).is_broken:
        return None
    wanted, advice = as_text(resolved.value), f"--var {name}=ID"
    ids = find(kind, wanted) if kind in _KINDS_HERE else []
    if len(ids) == 1:
        return ids[0]
    if ids:
        report.error(written.at, f"More than one {kind} is named {quoted(wanted)}. Choose one with {advice}.")
        return None
    placeholder = placeholder_id(kind, wanted)
    cause = "There is no" if kind in _KINDS_HERE else "Headrace does not look up the"
    message = f"{cause} {kind} {quoted(wanted)}, so the variable {quoted(name)} gets the placeholder id {placeholder}."
    report.warn(written.at, f"{message} Set another with {advice}.")
    return placeholder
