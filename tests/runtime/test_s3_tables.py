"""Delta tables in a real S3 server."""

import json
import os
import shutil
import threading
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

import pytest

from headrace.app.settings import load_settings
from headrace.model.errors import InvalidParameterError
from headrace.model.home import Home
from headrace.runtime.object_stores import s3_store
from headrace.runtime.spark.s3_objects import Objects
from tests.support.commands import REPOSITORY, state
from tests.support.lakehouse import output_of, served_catalog, start_task
from tests.support.s3 import running_s3, without_aws
from tests.support.servers import Server, unique
from tests.support.triggered import showing_job, shown_up_to
from tests.test_example import DAY, expected_summary, summary


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with running_s3(tmp_path_factory.mktemp("s3")) as running:
        yield running


@pytest.fixture
def place(s3):
    """Where this test's managed tables go. Its processes inherit the credentials."""
    with mock.patch.dict(os.environ, HEADRACE_TABLES=f"s3://{s3.bucket}/{unique('tables')}"):
        without_aws(os.environ)
        os.environ.update(s3.variables)
        yield os.environ["HEADRACE_TABLES"]


def keys(location):
    return [each["path"] for each in s3_store(location).list().collect()]


def run(folder, code, *arguments):
    with served_catalog(home := Home(folder / "home")) as endpoint:
        return output_of(start_task(home, endpoint, code, *arguments))


@contextmanager
def faulty_proxy(s3, *, drops_condition=False, loses_answers=0):
    """Is the store's endpoint meanwhile."""
    losses = iter(range(loses_answers))

    class Proxy(BaseHTTPRequestHandler):
        def relay(self):
            headers = {name.lower(): value for name, value in self.headers.items()}
            if drops_condition and headers.pop("if-none-match", None):
                # The signature covered the header. The tests' store takes unsigned puts.
                del headers["authorization"]
            with closing(HTTPConnection(s3.endpoint.removeprefix("http://"))) as store:
                store.request(self.command, self.path, self.rfile.read(int(headers.get("content-length", 0))), headers)
                reply = store.getresponse()
                body = reply.read()
            is_lost = self.command == "PUT" and next(losses, None) is not None
            self.send_response_only(503 if is_lost else reply.status)
            for name, value in reply.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        try:
            with mock.patch.dict(os.environ, AWS_ENDPOINT_URL=f"http://127.0.0.1:{proxy.server_port}"):
                yield
        finally:
            proxy.shutdown()


def test_every_kind_of_change_and_read(tmp_path, place):
    os.environ["TZ"] = "UTC"
    code = """
        def show(text):
            print(sorted(map(tuple, spark.sql(text).collect())))

        spark.sql("CREATE TABLE t (id INT, p STRING) PARTITIONED BY (p)")
        spark.sql("INSERT INTO t VALUES (1, 'a b/%č'), (2, 'b')")
        spark.sql("INSERT INTO t VALUES (3, 'b')")
        spark.readStream.table("t").writeStream.option("checkpointLocation", "/c").trigger(availableNow=True).toTable(
            "copy"
        ).awaitTermination()
        spark.sql("UPDATE t SET id = 10 WHERE id = 1")
        spark.sql("MERGE INTO t USING (SELECT 2 id) s ON t.id = s.id WHEN MATCHED THEN DELETE")
        spark.sql("INSERT INTO t VALUES (4, 'b')")
        spark.readStream.option("skipChangeCommits", True).table("t").writeStream.option(
            "checkpointLocation", "/c"
        ).trigger(availableNow=True).toTable("copy").awaitTermination()
        show("SELECT id FROM copy")
        spark.sql("OPTIMIZE t")
        show("SELECT * FROM t")
        moments = {row.version: row.timestamp for row in spark.sql("DESCRIBE HISTORY t").collect()}
        show(f"SELECT t.id FROM t TIMESTAMP AS OF '{moments[1]}'")
        print(spark.read.option("timestampAsOf", str(moments[2])).table("t").count())
        spark.sql("RESTORE t TO VERSION AS OF 1")
        spark.sql("CREATE TABLE twin DEEP CLONE t")
        spark.sql("INSERT OVERWRITE t VALUES (5, 'c')")
        spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", "false")
        spark.sql("VACUUM t RETAIN 0 HOURS")
        show("SELECT * FROM t UNION ALL SELECT * FROM twin")
        spark.sql("DROP TABLE twin")
        spark.sql("DROP TABLE copy")
        print(spark.sql("DESCRIBE DETAIL t").first().location)
    """
    *output, location = run(tmp_path, code)
    assert output == [
        "[(1,), (2,), (3,), (4,)]",
        "[(3, 'b'), (4, 'b'), (10, 'a b/%č')]",
        "[(1,), (2,)]",
        "3",
        "[(1, 'a b/%č'), (2, 'b'), (5, 'c')]",
    ]
    assert {f"{place}/{key.partition('/')[0]}" for key in keys(place)} == {location}
    assert [key.partition("/")[0] for key in keys(location) if key.endswith(".parquet")] == ["p=c"]
    assert not list((tmp_path / "home").rglob("*.parquet"))


def test_a_load_that_has_lost_its_memory_takes_no_file_twice(tmp_path, place):
    code = """
        import shutil

        spark.range(2).write.parquet("/landing")
        spark.sql("CREATE TABLE t (id BIGINT)")
        load = "COPY INTO t FROM '/landing' FILEFORMAT = PARQUET"
        print(*(spark.sql(load).first().num_inserted_rows for _ in range(2)))
        shutil.rmtree(next(home.tables.glob("s3-*")))
        try:
            spark.sql(load)
        except Exception as error:
            print("what has been loaded is not known" in str(error), spark.table("t").count())
    """
    assert run(tmp_path, code) == ["2 0", "True 2"]


def test_writers_that_share_no_lock_lose_nothing(tmp_path, place):
    """Each has a home of its own, so only the store can keep them apart. They pass a checkpoint."""
    code = """
        from headrace.runtime.spark.delta_errors import ConcurrentWriteException

        place, me = sys.argv[1:]
        spark.sql(f"CREATE TABLE IF NOT EXISTS t (task INT, n INT) LOCATION '{place}/t'")
        if me == "0":
            spark.sql("INSERT INTO t VALUES (-1, 0)")
        print(flush=True)
        sys.stdin.readline()
        for turn in range(4):
            spark.sql(f"INSERT INTO t VALUES ({me}, {turn})")
            while True:
                try:
                    spark.sql("UPDATE t SET n = n + 1 WHERE task = -1")
                    break
                except ConcurrentWriteException:
                    pass
    """
    with ExitStack() as stack:
        tasks = []
        for me in range(3):
            endpoint = stack.enter_context(served_catalog(home := Home(tmp_path / str(me))))
            tasks.append(stack.enter_context(start_task(home, endpoint, code, place, str(me))))
            assert tasks[-1].stdout.readline(), tasks[-1].stderr.read()
        for task in tasks:
            print(file=task.stdin, flush=True)
        for task in tasks:
            output_of(task)
    read = "print(sorted(map(tuple, spark.read.load(sys.argv[1]).collect())))"
    assert run(tmp_path, read, f"{place}/t") == [str([(-1, 12), *((me, n) for me in range(3) for n in range(4))])]
    assert f"_delta_log/{20:020}.checkpoint.parquet" in keys(f"{place}/t")


def test_a_store_without_conditional_puts_is_not_written(tmp_path, s3, place):
    code = """
        try:
            spark.sql("CREATE TABLE t AS SELECT 1 AS id")
        except OSError as error:
            print(error, spark.catalog.tableExists("t"))
    """
    with faulty_proxy(s3, drops_condition=True):
        (line,) = run(tmp_path, code)
    assert "does not honour If-None-Match" in line
    assert line.endswith("False")
    assert keys(place) == []


def test_a_commit_whose_answer_was_lost_knows_itself(s3, place):
    with faulty_proxy(s3, loses_answers=1):
        assert Objects(place).create("commit", b"mine")
        assert not Objects(place).create("commit", b"another")


def test_a_server_describes_watches_guards_and_backs_up_its_tables(tmp_path, s3, place):
    def sql(text, **options):
        reply = server.post("/api/2.0/sql/statements", statement=text, warehouse_id="any", **options)
        while reply["status"]["state"] in ("PENDING", "RUNNING"):
            reply = server.get(f"/api/2.0/sql/statements/{reply['statement_id']}")
        return reply.get("result", {}).get("data_array") or reply["status"].get("error", {}).get("message")

    with closing(Server(tmp_path)) as server:
        server.project.headrace("sql", "CREATE TABLE old AS SELECT 1 AS id")
        server.start(HEADRACE_TABLES=place, HEADRACE_TRIGGER_POLL_SECONDS="0.2")
        user = server.add_user()[1]
        assert sql("CREATE TABLE new AS SELECT * FROM old", token=user) is not None
        server.open_to_everyone("table", "workspace.default.old")
        assert sql("CREATE TABLE new AS SELECT * FROM old", token=user) is None
        old, new = (server.get(f"/api/2.1/unity-catalog/tables/workspace.default.{name}") for name in ("old", "new"))
        assert [each["storage_location"].startswith(place) for each in (old, new)] == [False, True]
        assert [column["name"] for column in new["columns"]] == ["id"]
        assert "INSUFFICIENT_PERMISSIONS" in sql(f"SELECT * FROM delta.`{new['storage_location']}`", token=user)

        watched = {"table_update": {"table_names": [new["full_name"]]}}
        job_id = showing_job(server, watched, "{{job.trigger.table_update.version}}")
        assert sql("INSERT INTO new VALUES (2)", token=user) == [["1", "1"]]
        assert shown_up_to(server, job_id, 1) == [1]

        warnings = server.project.headrace("backup", tmp_path / "copy").stderr.splitlines()
        assert warnings == [
            "warning: The files of the table workspace.default.new are in S3, and are not in the backup."
        ]


def test_the_example_runs_unchanged(project, s3, place):
    without_aws(project.environment)
    project.environment |= s3.variables | {"HEADRACE_TABLES": place}
    shutil.copytree(REPOSITORY / "examples/call_records", project.root, dirs_exist_ok=True)
    tasks = project.run(*DAY)
    assert {key for key, task in tasks.items() if state(task) != "SUCCESS"} == {"record_failure"}, json.dumps(tasks)
    assert summary(tasks) == expected_summary(project)
    assert any(key.endswith(".parquet") for key in keys(place))
    assert not list((project.home / "tables").rglob("*.parquet"))


@pytest.mark.parametrize("given", ["/tables", "gs://bucket/x", "s3://", "s3://bucket/a b", "s3://bucket/../x"])
def test_a_bad_setting_is_refused(given):
    with pytest.raises(InvalidParameterError, match="s3://bucket/prefix"):
        load_settings(tables=given)
