"""The `grants` of catalogs, schemas and volumes, and the permissions of secret scopes."""

import re

from headrace.bundle.diagnostics import Report, quoted
from headrace.bundle.tree import Node
from headrace.model.access import LEVELS, Guarded

_PRIVILEGE = re.compile("[A-Za-z_ ]{1,64}")
_SCOPE_LEVELS = LEVELS[Guarded.SECRET_SCOPE]


def check_grants(deployed: Node, report: Report) -> None:
    for grant in deployed.find("*.*.grants.*"):
        if not grant.get("principal").is_set:
            report.error(grant.at, "The grant needs a 'principal'.")
        for privilege in grant.get("privileges").items:
            if not privilege.is_broken and not _PRIVILEGE.fullmatch(privilege.text):
                report.error(privilege.at, f"{quoted(privilege.text)} is not a privilege. Give each its own item.")


def check_secret_scopes(deployed: Node, report: Report) -> None:
    """Drops the permissions that cannot be given."""
    for key, scope in deployed.get("secret_scopes").entries.items():
        if not scope.get("name").is_set:
            report.error(scope.at, f"The secret scope {quoted(key)} needs a 'name'.")
        if (backend := scope.get("backend_type")).text not in ("", "DATABRICKS"):
            report.warn(backend.at, f"Headrace reads no key vault, so {quoted(key)} is a scope like any other.")
        entries = scope.get("permissions").items
        for entry in [entry for entry in entries if entry.get("level").text not in _SCOPE_LEVELS]:
            levels = ", ".join(_SCOPE_LEVELS)
            report.warn(entry.get("level").at, f"This permission is ignored: its level must be one of {levels}.")
            entries.remove(entry)
