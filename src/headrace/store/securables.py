"""Rows for the objects of the catalog. Tables and views share a kind, because they share names."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from sqlalchemy import Connection, bindparam, select

from headrace.model.json import Json
from headrace.store.tables import securables

Kind: TypeAlias = Literal[
    "metastore", "catalog", "schema", "table", "volume", "external_location", "model", "model_version", "function"
]


@dataclass(frozen=True, slots=True)
class Securable:
    kind: Kind
    full_name: str
    info: Json

    @property
    def parent(self) -> str:
        return self.full_name.rpartition(".")[0]


_KEY = (securables.c.kind == bindparam("of_kind")) & (securables.c.full_name == bindparam("name"))
_ROWS = select(securables.c.kind, securables.c.full_name, securables.c.info)
_FIND = _ROWS.where(_KEY)
_CHILDREN = _ROWS.where(securables.c.parent == bindparam("name")).order_by(*securables.c["full_name", "kind"])
_INSERT = securables.insert()
_UPDATE = securables.update().where(_KEY)
_DELETE = securables.delete().where(_KEY)


def find(connection: Connection, kind: Kind, full_name: str) -> Securable | None:
    row = connection.execute(_FIND, {"of_kind": kind, "name": full_name}).first()
    return Securable(*row) if row else None


def children(connection: Connection, parent: str) -> list[Securable]:
    return [Securable(*row) for row in connection.execute(_CHILDREN, {"name": parent})]


def children_of_kind(connection: Connection, parent: str, kind: Kind, after: str, limit: int | None) -> list[Securable]:
    statement = _CHILDREN.where(securables.c.kind == kind, securables.c.full_name > after).limit(limit)
    return [Securable(*row) for row in connection.execute(statement, {"name": parent})]


def all_of_kind(connection: Connection, kind: Kind, after: str, limit: int) -> list[Securable]:
    statement = _ROWS.where(securables.c.kind == kind, securables.c.full_name > after).order_by(securables.c.full_name)
    return [Securable(*row) for row in connection.execute(statement.limit(limit))]


def insert(connection: Connection, new: Securable) -> None:
    connection.execute(_INSERT, {"kind": new.kind, "full_name": new.full_name, "parent": new.parent, "info": new.info})


def update(connection: Connection, changed: Securable) -> None:
    connection.execute(_UPDATE, {"of_kind": changed.kind, "name": changed.full_name, "info": changed.info})


def delete(connection: Connection, old: Securable) -> None:
    connection.execute(_DELETE, {"of_kind": old.kind, "name": old.full_name})
