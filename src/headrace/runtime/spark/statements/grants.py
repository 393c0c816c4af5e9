"""GRANT, REVOKE and SHOW GRANTS, and the external locations that READ FILES is granted on."""

import sys
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame

from headrace.model.errors import AlreadyExistsError, InvalidParameterError, NotFoundError
from headrace.model.json import Json
from headrace.runtime.spark.statements.handler import Handler
from headrace.runtime.spark.syntax import Cursor

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

_ROUTES = "/api/2.1/unity-catalog"
_LOCATIONS = "external-locations"
_KINDS = {
    "CATALOG": "catalog",
    "SCHEMA": "schema",
    "DATABASE": "schema",
    "TABLE": "table",
    "VIEW": "table",
    "MATERIALIZED VIEW": "table",
    "VOLUME": "volume",
    "FUNCTION": "function",
    "EXTERNAL LOCATION": "external_location",
}
_DEPTHS = {"catalog": 1, "schema": 2, "external_location": 1}
_ABSENT_KINDS = (
    "METASTORE",
    "ANY FILE",
    "ANONYMOUS FUNCTION",
    "STORAGE CREDENTIAL",
    "SERVICE CREDENTIAL",
    "CONNECTION",
    "SHARE",
)
_PRIVILEGES = (
    *("ALL PRIVILEGES", "USE CATALOG", "USE SCHEMA", "SELECT", "MODIFY", "READ VOLUME", "WRITE VOLUME", "READ FILES"),
    *("WRITE FILES", "MANAGE", "EXECUTE", "BROWSE", "REFRESH", "APPLY TAG", "ACCESS", "READ METADATA", "USAGE", "ALL"),
)
# Families with many members, of which Headrace checks none.
_FAMILIES = ("CREATE", "EXTERNAL USE", "USE ", "SET SHARE", "MANAGE ", "MODIFY ")


def _change(direction: str, session: "Session", cursor: Cursor) -> None:
    written = [" ".join(each.upper().replace("_", " ").split()) for each in cursor.until("ON").split(",")]
    if unknown := [each for each in written if each not in _PRIVILEGES and not each.startswith(_FAMILIES)]:
        raise ParseException(f"[PARSE_SYNTAX_ERROR] '{unknown[0]}' is not a privilege.")
    cursor.expect("ON")
    if absent := cursor.take(*_ABSENT_KINDS):
        cursor.until()
        print(f"Headrace has no grants on {absent}, so this statement has no effect.", file=sys.stderr)
        return
    kind, name = _securable(session, cursor)
    cursor.expect("TO" if direction == "add" else "FROM")
    older = {"ALL": "ALL PRIVILEGES", "USAGE": f"USE {kind.upper()}"}
    change = {"principal": _principal(cursor), direction: [older.get(each, each) for each in written]}
    cursor.end("GRANT" if direction == "add" else "REVOKE")
    _call(session, "PATCH", "permissions", kind, ".".join(name), body={"changes": [change]})


def _show(session: "Session", cursor: Cursor) -> DataFrame:
    """With those that come from its schema and catalog."""
    wanted = "" if cursor.at("ON") else _principal(cursor).casefold()
    cursor.expect("ON")
    kind, name = _securable(session, cursor)
    levels = [*("catalog", "schema")[: len(name) - 1], kind]
    rows = []
    for depth, level in reversed(list(enumerate(levels, 1))):
        key = ".".join(name[:depth]).lower()
        for each in _call(session, "GET", "permissions", level, key)["privilege_assignments"]:
            held = each["privileges"] if wanted in ("", each["principal"].casefold()) else ()
            rows += [(each["principal"], one.replace("_", " "), level.upper().replace("_", " "), key) for one in held]
    return session.createDataFrame(rows, "Principal string, ActionType string, ObjectType string, ObjectKey string")


def _securable(session: "Session", cursor: Cursor) -> tuple[str, list[str]]:
    kind = _KINDS[cursor.take(*_KINDS) or "TABLE"]
    name, metastore = cursor.name(), session.metastore
    missing = max(0, _DEPTHS.get(kind, 3) - len(name))
    return kind, [*(metastore.catalog, metastore.schema)[:missing], *name]


def _principal(cursor: Cursor) -> str:
    return cursor.string() if cursor.at("'") else ".".join(cursor.name())


def _create_location(session: "Session", cursor: Cursor) -> None:
    if_missing = cursor.take("IF NOT EXISTS")
    fields: Json = {"name": ".".join(cursor.name())}
    cursor.expect("URL")
    fields["url"] = cursor.string()
    if cursor.take("WITH"):
        cursor.expect("(")
        cursor.take("STORAGE")
        cursor.expect("CREDENTIAL")
        fields["credential_name"] = ".".join(cursor.name())
        cursor.expect(")")
    if cursor.take("COMMENT"):
        fields["comment"] = cursor.string()
    cursor.end("CREATE EXTERNAL LOCATION")
    if not (if_missing and _has_location(session, fields["name"])):
        _call(session, "POST", _LOCATIONS, body=fields)


def _drop_location(session: "Session", cursor: Cursor) -> None:
    if_exists, name = cursor.take("IF EXISTS"), ".".join(cursor.name())
    cursor.take("FORCE")
    cursor.end("DROP EXTERNAL LOCATION")
    if not if_exists or _has_location(session, name):
        _call(session, "DELETE", _LOCATIONS, name)


def _show_locations(session: "Session", _cursor: Cursor) -> DataFrame:
    return _frame(session, _call(session, "GET", _LOCATIONS)["external_locations"], "name", "url", "comment")


def _describe_location(session: "Session", cursor: Cursor) -> DataFrame:
    found = _call(session, "GET", _LOCATIONS, ".".join(cursor.name()))
    return _frame(session, [found], "name", "url", "credential_name", "owner", "comment")


def _has_location(session: "Session", name: str) -> bool:
    return any(each["name"] == name.lower() for each in _call(session, "GET", _LOCATIONS)["external_locations"])


def _frame(session: "Session", entries: list[Json], *columns: str) -> DataFrame:
    rows = [tuple(entry.get(column) for column in columns) for entry in entries]
    return session.createDataFrame(rows, ", ".join(f"{column} string" for column in columns))


def _call(session: "Session", method: str, *path: str, body: Json | None = None) -> Json:
    route = "/".join([_ROUTES, *(quote(part, safe="") for part in path)])
    try:
        return session.metastore.endpoint.call(method, route, body=body)
    except (AlreadyExistsError, InvalidParameterError, NotFoundError) as error:
        raise AnalysisException(str(error)) from None


HANDLERS: dict[str, Handler] = {
    "GRANT": partial(_change, "add"),
    "REVOKE": partial(_change, "remove"),
    "SHOW GRANTS": _show,
    "SHOW GRANT": _show,
    "CREATE EXTERNAL LOCATION": _create_location,
    "DROP EXTERNAL LOCATION": _drop_location,
    "SHOW EXTERNAL LOCATIONS": _show_locations,
    "DESCRIBE EXTERNAL LOCATION": _describe_location,
    "DESC EXTERNAL LOCATION": _describe_location,
}
