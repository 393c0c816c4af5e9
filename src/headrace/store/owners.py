"""The catalog's objects and saved queries hold their owner by name."""

import json

from sqlalchemy import Connection, Text, select, type_coerce

from headrace.store import saved_queries, securables, tables


def rename(connection: Connection, old: str, new: str) -> None:
    is_named = type_coerce(tables.securables.c.info, Text).contains(json.dumps(old), autoescape=True)
    for row in connection.execute(select(tables.securables).where(is_named)).all():
        if row.info.get("owner") == old:
            securables.update(connection, securables.Securable(row.kind, row.full_name, row.info | {"owner": new}))
    is_named = type_coerce(tables.saved_queries.c.fields, Text).contains(json.dumps(old), autoescape=True)
    for object_id, query_id, fields in connection.execute(select(tables.saved_queries).where(is_named)).all():
        if fields.get("owner_user_name") == old:
            renamed = saved_queries.SavedQuery(object_id, query_id, fields | {"owner_user_name": new})
            saved_queries.update(connection, renamed)
