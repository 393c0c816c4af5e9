"""Table update triggers on a real server, with real commits."""

import signal
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from headrace.lakehouse.catalog import Catalog
from headrace.model.errors import InvalidStateError
from headrace.model.home import Home
from headrace.store import triggers
from headrace.store.opening import open_database
from headrace.triggers.tables import examine
from tests.support.s3 import running_s3, without_aws
from tests.support.servers import unique, until
from tests.support.triggered import showing_job, shown, shown_up_to

TABLES = "/api/2.1/unity-catalog/tables"
NAMES = "{{job.trigger.table_update.updated_tables}}"
VERSION = "{{job.trigger.table_update.version}}"


class Lake:
    """A catalog of its own on the server, with external tables in a folder."""

    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.catalog = server.post("/api/2.1/unity-catalog/catalogs", name=unique("c"))["name"]

    def name(self, table):
        return f"{self.catalog}.default.{table}"

    def append(self, table):
        write_deltalake(self.folder / table, pa.table({"id": [1]}), mode="append")

    def register(self, name, **fields):
        return self.server.post(TABLES, catalog_name=self.catalog, schema_name="default", name=name, **fields)

    def tables(self, *names):
        for name in names:
            self.append(name)
            self.register(name, table_type="EXTERNAL", storage_location=f"file:{self.folder / name}")

    def view(self, name, query):
        self.register(name, table_type="VIEW", view_definition=query.replace("@", self.name("")))

    def sql(self, text):
        request = {"statement": text, "catalog": self.catalog, "warehouse_id": "any", "wait_timeout": "50s"}
        return self.server.post("/api/2.0/sql/statements", **request)["status"].get("error", {}).get("message")

    def watch(self, *tables, showing=VERSION, **settings):
        body = {"table_names": [self.name(table) for table in tables], **settings}
        return showing_job(self.server, {"table_update": body}, showing)

    def trigger(self, job_id):
        with closing(open_database(Home(self.server.home))) as database, database.read() as connection:
            return triggers.of_job(connection, job_id)[0]

    def has_seen(self, job_id, table, **state):
        return until(
            lambda: state.items() <= (found := self.trigger(job_id)).seen.get(self.name(table), {}).items() and found
        )

    def examine(self, *tables):
        with closing(open_database(Home(self.server.home))) as database:
            body = {"table_names": [self.name(table) for table in tables]}
            return examine(database, Catalog(database, Home(self.server.home)), body, 10, 2**50)


@pytest.fixture
def lake(server, tmp_path):
    return Lake(server, tmp_path)


def test_a_commit_of_another_program_starts_a_run_with_its_version_and_time(lake):
    lake.tables("t")
    stamp = "{{job.trigger.table_update.commit_timestamp.iso_datetime}}"
    job_id = lake.watch("T", showing=f'[{NAMES}, {VERSION}, "{stamp}"]')
    assert not lake.has_seen(job_id, "t", version=0).last_change_time
    lake.append("t")
    [(names, version, time)] = until(lambda: shown(lake.server, job_id))
    assert (names, version) == ([lake.name("t")], 1)
    written = next(iter(DeltaTable(lake.folder / "t").history(1)))["timestamp"] / 1_000
    assert datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp() == pytest.approx(written, abs=5)
    assert lake.server.get("runs/list", job_id=job_id)["runs"][0]["trigger"] == "TABLE"


def test_statements_that_change_no_data_start_nothing(lake):
    assert not lake.sql("CREATE TABLE t AS SELECT 1 id; INSERT INTO t VALUES (3)")
    job_id = lake.watch("t")
    idle = """
        MERGE INTO t USING (SELECT 2 id) s ON t.id = s.id WHEN MATCHED THEN DELETE;
        MERGE INTO t USING (SELECT 1 id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *;
        OPTIMIZE t;
        MERGE INTO t USING (SELECT 2 id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET id = 5;
        MERGE INTO t USING (SELECT 1 id) s ON t.id = s.id WHEN MATCHED AND t.id > s.id THEN UPDATE SET id = 5;
        DELETE FROM t WHERE id = 2;
        UPDATE t SET id = 5 WHERE id = 2;
        INSERT INTO t SELECT 1 WHERE false;
        VACUUM t;
        ALTER TABLE t ADD COLUMNS (more INT)
    """
    assert not lake.sql(idle)
    table = DeltaTable(lake.server.get(f"{TABLES}/{lake.name('t')}")["storage_location"])
    assert not lake.has_seen(job_id, "t", version=table.version()).last_change_time
    changes = [
        "INSERT INTO t VALUES (2, 0)",
        # It empties one file, and only copies the other.
        "DELETE FROM t WHERE id = 2",
        "UPDATE t SET more = 1 WHERE id = 1",
        "MERGE INTO t USING (SELECT 1 id) s ON t.id = s.id WHEN MATCHED THEN DELETE",
        "TRUNCATE TABLE t",
    ]
    versions = range(table.version() + 1, table.version() + 1 + len(changes))
    for version, change in zip(versions, changes, strict=True):
        assert not lake.sql(change)
        shown_up_to(lake.server, job_id, version)
    assert shown(lake.server, job_id) == list(versions)


def test_all_updated_waits_for_a_table_that_is_made_later(lake):
    lake.tables("a")
    job_id = lake.watch("a", "b", showing=NAMES, condition="ALL_UPDATED")
    assert f"{lake.name('b')} does not exist" in until(lambda: lake.trigger(job_id).error)
    lake.append("a")
    assert list(lake.has_seen(job_id, "a", version=1).pending) == [lake.name("a")]
    assert shown(lake.server, job_id) == []
    lake.tables("b")
    assert until(lambda: shown(lake.server, job_id)) == [[lake.name("a"), lake.name("b")]]
    until(lambda: not lake.trigger(job_id).error)


def test_a_table_that_is_replaced_or_dropped_and_made_again(lake):
    assert not lake.sql("CREATE TABLE t AS SELECT 1 id")
    job_id = lake.watch("t")
    assert not lake.sql("CREATE OR REPLACE TABLE t AS SELECT 'other' text")
    assert shown_up_to(lake.server, job_id, 1) == [1]
    assert not lake.sql("DROP TABLE t; CREATE TABLE t AS SELECT 1 id")
    assert shown_up_to(lake.server, job_id, 0) == [1, 0]


def test_a_view_stands_for_what_it_reads_now(lake):
    lake.tables("a", "b", "c")
    lake.view("inner", "WITH a AS (SELECT * FROM @a) SELECT * FROM a, range(2) WHERE a.id IN (SELECT id FROM @b)")
    assert not lake.sql("CREATE VIEW v AS SELECT /*+ BROADCAST(i) */ 1 one FROM `inner` i")
    job_id = lake.watch("v", showing=f"[{NAMES}, {VERSION}]")
    lake.has_seen(job_id, "v", sources=[lake.name("a"), lake.name("b")])
    lake.append("b")
    first = [[lake.name("v")], 1]
    assert shown_up_to(lake.server, job_id, first) == [first]
    lake.append("c")
    assert not lake.sql("CREATE OR REPLACE VIEW `inner` AS SELECT * FROM c")
    lake.has_seen(job_id, "v", sources=[lake.name("c")])
    lake.append("b")
    lake.append("c")
    second = [[lake.name("v")], 2]
    assert shown_up_to(lake.server, job_id, second) == [first, second]
    assert lake.examine("v") == [
        f"{lake.name('c')}, which the view {lake.name('v')} reads, is a table in the Delta format, at version 2."
    ]


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("SELECT * FROM @t, read_files('/Volumes/a/b/c')", "function read_files"),
        ("SELECT * FROM @t JOIN delta.`/data/x`", "/data/x`, which is not a table's full name"),
        ("WITH t AS (SELECT * FROM t) SELECT * FROM t", "reads t, which is not"),
        ("SELECT * FROM @v", "reads no table"),
        ("SELECT FROM (((", "not a query"),
    ],
)
def test_a_view_that_cannot_be_watched_is_saved_and_says_why(lake, query, reason):
    lake.tables("t")
    lake.view("v", query)
    job_id = lake.watch("v", "t", showing=NAMES)
    assert reason in until(lambda: lake.trigger(job_id).error)
    lake.append("t")
    assert until(lambda: shown(lake.server, job_id)) == [[lake.name("t")]]
    with pytest.raises(InvalidStateError, match=reason):
        lake.examine("v")


def test_the_limit_counts_the_tables_that_views_read(lake):
    def union(count):
        return " UNION ".join(f"SELECT * FROM {lake.name(f't{number}')}" for number in range(count))

    lake.view("v", union(10))
    for names in (["v", "more"], [f"t{number}" for number in range(11)]):
        trigger = {"table_update": {"table_names": [lake.name(name) for name in names]}}
        assert "at most 10 tables" in lake.server.post("create", status=400, trigger=trigger)["message"]
    job_id = lake.watch("v", "t0", showing=NAMES)
    lake.server.call("PATCH", f"{TABLES}/{lake.name('v')}", json={"view_definition": union(11)})
    until(lambda: "at most 10 tables" in lake.trigger(job_id).error)


_ICEBERG_WRITER = """
import sys
from pysail.spark import SparkConnectServer
from pyspark.sql import SparkSession

server = SparkConnectServer("127.0.0.1", 0)
server.start()
spark = SparkSession.builder.remote(f"sc://127.0.0.1:{server.listening_address[1]}").getOrCreate()
for line in sys.stdin:
    mode, rows = line.split()
    spark.range(int(rows)).write.format("iceberg").mode(mode).save(sys.argv[1])
    print(flush=True)
"""


def test_an_iceberg_table_is_watched_and_cannot_be_queried(lake):
    script, name = lake.folder / "writer.py", lake.name("t")
    script.write_text(_ICEBERG_WRITER)
    command = [sys.executable, script, (lake.folder / "t").as_uri()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:

        def write(order):
            print(order, file=writer.stdin, flush=True)
            assert writer.stdout.readline()

        def next_version(old):
            return until(lambda: (new := lake.trigger(job_id).seen.get(name, {}).get("version")) != old and new)

        write("append 2")
        refusal = lake.sql(f"CREATE TABLE t USING ICEBERG LOCATION 'file:{lake.folder}/t'; SELECT * FROM t")
        assert f"Iceberg table {name}" in refusal
        job_id = lake.watch("t")
        first = next_version(None)
        write("append 0")
        second = next_version(first)
        write("overwrite 0")
        third = next_version(second)
    assert shown_up_to(lake.server, job_id, third) == [third]
    assert lake.server.sdk().tables.get(name).data_source_format.value == "ICEBERG"
    place = {"table_type": "EXTERNAL", "data_source_format": "ICEBERG", "storage_location": f"file:{lake.folder}"}
    assert "no Iceberg table" in lake.register("none", status=400, **place)["message"]


def test_commits_while_the_server_is_killed_start_one_run(own_server, tmp_path):
    # With no poll to fall back on, events alone have to bring the changes.
    settings = {"HEADRACE_TRIGGER_POLL_SECONDS": "86400"}
    lake = Lake(own_server.start(**settings), tmp_path)
    lake.tables("t", "u")
    lake.view("v", "SELECT * FROM @t")
    job_id = lake.watch("v")
    lake.append("t")
    shown_up_to(own_server, job_id, 1)
    own_server.stop(signal.SIGKILL)
    lake.append("t")
    lake.append("t")
    DeltaTable(tmp_path / "t").optimize.compact()
    shown_up_to(own_server.start(**settings), job_id, 3)
    own_server.stop(signal.SIGKILL)
    own_server.start(**settings)
    lake.append("t")
    shown_up_to(own_server, job_id, 5)
    own_server.call("PATCH", f"{TABLES}/{lake.name('v')}", json={"view_definition": f"SELECT * FROM {lake.name('u')}"})
    lake.has_seen(job_id, "v", sources=[lake.name("u")])
    lake.append("u")
    assert until(lambda: len(values := shown(own_server, job_id)) > 3 and values) == [1, 3, 5, 1]


def test_a_table_on_s3_is_watched_even_where_it_cannot_be_queried(own_server, tmp_path):
    without_aws(own_server.environment)
    with running_s3(tmp_path) as s3:
        lake = Lake(own_server.start(**s3.variables, HEADRACE_TRIGGER_POLL_SECONDS="0.2"), tmp_path)

        def commit(version):
            lake.append("t")
            key = f"t/_delta_log/{version:020}.json"
            s3.put(f"a folder/{key}", (tmp_path / key).read_bytes())

        commit(0)
        commit(1)
        place = {"table_type": "EXTERNAL", "storage_location": f"s3://{s3.bucket}/a folder/t/"}
        lake.register("t", token=own_server.add_user()[1], status=403, **place)
        assert lake.register("t", **place)["storage_location"] == place["storage_location"]
        lake.register("lost", table_type="EXTERNAL", storage_location=f"s3://{s3.bucket}/nothing")
        assert "with only letters, digits and" in lake.sql("INSERT INTO t VALUES (1)")
        job_id = lake.watch("t", "lost", showing=f"{{{{job.trigger.table_update.`{lake.name('t')}`.version}}}}")
        lake.has_seen(job_id, "t", version=1)
        commit(2)
        assert shown_up_to(own_server, job_id, 2) == [2]
        assert "holds no Delta table" in until(lambda: lake.trigger(job_id).error)
