"""Statements about catalogs, schemas and volumes."""

from functools import partial
from typing import TYPE_CHECKING

from headrace.model.json import Json
from headrace.runtime.spark.metastore import Kind
from headrace.runtime.spark.statements import clauses
from headrace.runtime.spark.statements.handler import Handler
from headrace.runtime.spark.syntax import Cursor

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session


def create(kind: Kind, session: "Session", cursor: Cursor, *, external: bool = False) -> None:
    if_missing = cursor.take("IF NOT EXISTS")
    name = cursor.name()
    fields: Json = {}
    if external:
        cursor.expect("LOCATION")
        fields = {"volume_type": "EXTERNAL", "storage_location": cursor.string()}
    hive_clauses = ["LOCATION"] if kind == "schema" else []
    while clause := cursor.take("COMMENT", "WITH DBPROPERTIES", "WITH PROPERTIES", "MANAGED LOCATION", *hive_clauses):
        if clause == "COMMENT":
            fields["comment"] = cursor.string()
        elif clause.endswith("LOCATION"):
            # It is only stored: settings say where managed data lives.
            fields["storage_root"] = cursor.string()
        else:
            fields["properties"] = clauses.properties(cursor)
    cursor.end(f"CREATE {kind.upper()}")
    if not session.metastore.create(kind, name, fields) and not if_missing:
        raise session.metastore.already_exists(kind, name)


def drop(kind: Kind, session: "Session", cursor: Cursor) -> None:
    if_exists = bool(cursor.take("IF EXISTS"))
    name = cursor.name()
    cascade = cursor.take("CASCADE", "RESTRICT") == "CASCADE"
    cursor.end(f"DROP {kind.upper()}")
    session.metastore.drop(kind, name, if_exists=if_exists, cascade=cascade)


def use(kind: Kind, session: "Session", cursor: Cursor) -> None:
    name = [cursor.string()] if cursor.at("'") else cursor.name()
    cursor.end("USE")
    session.metastore.use(kind, name)


HANDLERS: dict[str, Handler] = {
    "CREATE CATALOG": partial(create, "catalog"),
    "CREATE SCHEMA": partial(create, "schema"),
    "CREATE DATABASE": partial(create, "schema"),
    "CREATE VOLUME": partial(create, "volume"),
    "CREATE EXTERNAL VOLUME": partial(create, "volume", external=True),
    "DROP CATALOG": partial(drop, "catalog"),
    "DROP SCHEMA": partial(drop, "schema"),
    "DROP DATABASE": partial(drop, "schema"),
    "DROP VOLUME": partial(drop, "volume"),
    "USE CATALOG": partial(use, "catalog"),
    "SET CATALOG": partial(use, "catalog"),
    "USE SCHEMA": partial(use, "schema"),
    "USE DATABASE": partial(use, "schema"),
    "USE": partial(use, "schema"),
}
