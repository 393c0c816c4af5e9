"""What dbt-databricks uses of the Databricks SQL connector, on the task's Spark session."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from threading import Lock
from typing import Any, Self
from uuid import uuid4

from pyspark.errors import PySparkException

from headrace.runtime import spark
from headrace.runtime.context import UnsupportedError
from headrace.runtime.endpoint import Endpoint
from headrace.runtime.spark.syntax import quoted

# dbt's threads each have a connection, and all share one session. Sail spreads each statement over the cores.
_one_at_a_time = Lock()


def stand_in(endpoint: Endpoint) -> None:
    """Whatever workspace a profile names, it gets this one."""
    import databricks.sql
    from dbt.adapters.databricks.credentials import DatabricksCredentials

    check = DatabricksCredentials.__post_init__

    def point_here(credentials: Any) -> None:
        credentials.host, credentials.token = endpoint.url, endpoint.token
        credentials.database = credentials.database or "workspace"
        check(credentials)

    DatabricksCredentials.__post_init__ = point_here
    databricks.sql.connect = Connection


class Connection:
    def __init__(self, catalog: str, session_configuration: Mapping[str, Any] | None = None, **_where: object) -> None:
        self._place = catalog, "default"
        self._views: dict[str, Any] = {}
        self._id = uuid4().hex
        spark.session().configure(session_configuration or {})

    def cursor(self) -> "Cursor":
        return Cursor(self)

    def get_session_id_hex(self) -> str:
        return self._id

    def close(self) -> None:
        self._views.clear()

    def answer(self, statement: str, values: Sequence[Any] = ()) -> tuple[list[tuple[str, str]], list[Any]]:
        """The names and types of the columns, and the rows."""
        from databricks.sql.exc import ServerOperationError

        session = spark.session()
        metastore = session.metastore
        with _one_at_a_time:
            (metastore.catalog, metastore.schema), metastore.temporary_views = self._place, self._views
            try:
                frame = session.sql(statement, list(values))
                return frame.dtypes, frame.collect() if frame.columns else []
            except (PySparkException, UnsupportedError) as error:
                raise ServerOperationError(str(error)) from None
            finally:
                self._place = metastore.catalog, metastore.schema


class Cursor:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.query_id = uuid4().hex
        self._hold([], [])

    def execute(self, operation: str, parameters: Sequence[Any] | None = None) -> Self:
        statement = operation % (("?",) * len(parameters)) if parameters else operation
        return self._hold(*self.connection.answer(statement, parameters or ()))

    def schemas(self, catalog_name: str, schema_name: str | None = None) -> Self:
        _, rows = self.connection.answer(f"SHOW SCHEMAS IN {quoted(catalog_name.strip('`'))}")
        wanted = schema_name and schema_name.strip("`").lower()
        found = [(name, catalog_name) for (name,) in rows if wanted in (None, name)]
        return self._hold([("TABLE_SCHEM", "string"), ("TABLE_CATALOG", "string")], found)

    def fetchall(self) -> list[Any]:
        return list(self._rows)

    def fetchmany(self, size: int) -> list[Any]:
        return list(islice(self._rows, size))

    def fetchone(self) -> Any:
        return next(self._rows, None)

    def close(self) -> None:
        self._hold([], [])

    cancel = close

    def _hold(self, columns: Sequence[tuple[str, str]], rows: Iterable[Any]) -> Self:
        self.description = [(name, kind, *(None,) * 5) for name, kind in columns] or None
        self._rows = iter(rows)
        return self
