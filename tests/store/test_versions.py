import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import create_engine, inspect

from headrace.model.errors import InvalidStateError
from headrace.store import runs, securables, versions
from headrace.store.sqlite import SqliteDatabase
from headrace.store.tables import SCHEMA_VERSION, metadata


def unordered(entries):
    return sorted(map(repr, entries))


def schema_of(connection):
    found = inspect(connection)
    indexes = connection.exec_driver_sql("SELECT sql FROM sqlite_master WHERE type != 'table' AND sql IS NOT NULL")
    return {
        "indexes": unordered(indexes),
        "version": connection.exec_driver_sql("SELECT version_num FROM alembic_version").all(),
        "tables": {
            table: (
                unordered(found.get_columns(table)),
                found.get_pk_constraint(table),
                unordered(found.get_foreign_keys(table)),
                unordered(found.get_check_constraints(table)),
                unordered(found.get_unique_constraints(table)),
            )
            for table in found.get_table_names()
        },
    }


def test_the_migrations_give_exactly_the_schema_of_a_new_home(tmp_path):
    with closing(SqliteDatabase(tmp_path / "new.db")) as database, database.read() as connection:
        declared = schema_of(connection)
    with create_engine("sqlite://").begin() as connection:
        versions.migrate(connection, "head")
        assert schema_of(connection) == declared
    assert declared["tables"].keys() == {*metadata.tables, "alembic_version"}
    assert declared["version"] == [(SCHEMA_VERSION,)]


def test_a_newer_format_is_refused_and_left_as_it_is(tmp_path):
    path = tmp_path / "store.db"
    SqliteDatabase(path).close()
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("UPDATE alembic_version SET version_num = '9000'")
        before = list(other.iterdump())
        with pytest.raises(InvalidStateError, match=f"format 9000.* up to {SCHEMA_VERSION}. Upgrade Headrace"):
            SqliteDatabase(path)
        assert list(other.iterdump()) == before


def test_a_home_from_before_grants_were_checked_keeps_its_runs_and_stays_open_to_everyone(tmp_path):
    path = tmp_path / "store.db"
    with create_engine(f"sqlite:///{path}").begin() as connection:
        versions.migrate(connection, "0001")
        for statement in (
            """securables VALUES ('catalog', 'main', '', '{"owner": "a", "grants": {"b": ["MANAGE"]}}')""",
            """securables VALUES ('schema', 'main.s', 'main', '{"owner": "a"}')""",
            "snapshots VALUES ('d', '{}')",
            "runs VALUES (1, 1, 'n', 'JOB_RUN', 'ONE_TIME', 'a', 'a', 0, '[]', 0, NULL, NULL, NULL, '[]')",
            "rounds VALUES (1, 0, 1, 'd', '{}', '{}', 5, 'RUNNING', NULL, NULL, '', 5, 0)",
        ):
            connection.exec_driver_sql(f"INSERT INTO {statement}")
    with closing(SqliteDatabase(path)) as database, database.read() as connection:
        (run,) = runs.active_runs(connection)
        assert (run.name, run.start_time, run.skip_unsupported) == ("n", 5, False)
        grants = securables.find(connection, "catalog", "main").info["grants"]
        assert grants["b"] == ["MANAGE"]
        assert {"USE_CATALOG", "USE_SCHEMA", "SELECT", "MODIFY", "WRITE_VOLUME"} < set(grants["users"])
        assert securables.find(connection, "schema", "main.s").info == {"owner": "a"}
