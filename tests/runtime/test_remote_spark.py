"""Tasks whose Spark is a Spark Connect server: Sail's own, in another process."""

import json
import queue
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import pytest

from headrace.app.settings import load_settings
from headrace.model.errors import InvalidParameterError
from tests.support.commands import magic, result, state
from tests.support.servers import Server, until

TOKEN = "dummy-spark-token"
HOSTILE = "it's \\'; -- :x"
ENDLESS = "SELECT max(id % 7) FROM range(1000000000000000)"
_SAIL = """
import sys
from pysail.spark import SparkConnectServer

server = SparkConnectServer("127.0.0.1", 0)
server.start()
print(server.listening_address[1], flush=True)
sys.stdin.read()
"""


class Gateway(grpc.GenericRpcHandler):
    """Passes calls on to the cluster, and keeps its answers. It turns away a token, and repeats that in the error."""

    def __init__(self, port):
        self.cluster = grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)])
        self.queries, self.interrupts = queue.Queue(), queue.Queue()
        self.server = grpc.server(ThreadPoolExecutor(16), [self])
        self.port = self.server.add_insecure_port("127.0.0.1:0")
        self.server.start()

    def service(self, details):
        def answer(request, context):
            if token := dict(details.invocation_metadata).get("authorization"):
                context.abort(grpc.StatusCode.UNAUTHENTICATED, f"Unknown: {token}")
            replies = self.cluster.unary_stream(details.method)(request)
            if details.method.endswith("/ExecutePlan") and b"range(1000" in request and b"c0" in request:
                replies.initial_metadata()
                self.queries.put(request)
            for reply in replies:
                if details.method.endswith("/Interrupt"):
                    self.interrupts.put(reply)
                yield reply

        return grpc.unary_stream_rpc_method_handler(answer)

    def close(self):
        self.server.stop(None)
        self.cluster.close()


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    folder = tmp_path_factory.mktemp("remote")
    catalog = '[{type="memory", name="far", initial_database=["default"]}]'
    variables = {"RUST_LOG": "off", "SAIL_CATALOG__LIST": catalog, "SAIL_CATALOG__DEFAULT_CATALOG": "far"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    (folder / "sail.py").write_text(_SAIL)
    with (
        subprocess.Popen([sys.executable, "sail.py"], cwd=folder, env=variables, **pipes) as sail,
        closing(Server(folder)) as server,
        socket.socket() as deaf,
    ):
        try:
            port = int(sail.stdout.readline())
            deaf.bind(("127.0.0.1", 0))
            with closing(Gateway(port)) as server.gateway:
                addresses = {
                    "big": f"sc://127.0.0.1:{port}",
                    "watched": f"sc://127.0.0.1:{server.gateway.port}",
                    "guarded": f"sc://localhost:{server.gateway.port}/;token={TOKEN}",
                    "gone": f"sc://127.0.0.1:{deaf.getsockname()[1]}",
                }
                yield server.start(HEADRACE_SPARK_CONNECT=json.dumps(addresses))
        finally:
            sail.kill()


def statement(server, warehouse, text, **fields):
    return server.post("/api/2.0/sql/statements", statement=text, warehouse_id=warehouse, **fields)


def answered(server, warehouse, text, **fields):
    reply = statement(server, warehouse, text, **fields)
    while reply["status"]["state"] in ("PENDING", "RUNNING"):
        reply = server.get(f"/api/2.0/sql/statements/{reply['statement_id']}")
    return reply


def sql_task(server, key, warehouse, text, **fields):
    (file := server.project.scratch / f"{key}.sql").write_text(text)
    return {"task_key": key, "sql_task": {"warehouse_id": warehouse, "file": {"path": str(file)}, **fields}}


def ended(server, *tasks):
    run = server.run(server.create(*tasks))
    return {task["task_key"]: task | {"output": server.output(task)} for task in run["tasks"]}


def test_mapped_tasks_see_the_clusters_catalog_and_others_headraces(remote):
    cells = [
        "spark.sql('CREATE SCHEMA mine')\nspark.sql('USE SCHEMA mine')\nspark.range(3).createTempView('numbers')",
        "dbutils.library.restartPython()",
        magic("%sql\nSELECT current_catalog(), current_schema(), count(*), :word FROM numbers"),
        """
        import json
        from delta.tables import DeltaTable
        from pyspark.sql import SparkSession
        try:
            DeltaTable.forName(spark, "t")
        except Exception as error:
            refusal = str(error)
        same = SparkSession.builder.getOrCreate().table("numbers").count()
        dbutils.notebook.exit(json.dumps([*_sqldf.first(), same, refusal]))
        """,
    ]
    notebook = remote.notebook("notebook", cells, existing_cluster_id="big")
    notebook["notebook_task"]["base_parameters"] = {"word": HOSTILE}
    text = "CREATE TEMP VIEW v AS SELECT :word AS word; SELECT current_catalog(), word FROM v"
    files = [sql_task(remote, name, name, text, parameters={"word": HOSTILE}) for name in ("big", "other")]

    tasks = ended(remote, notebook, *files)

    assert [task["output"].get("error") for task in tasks.values()] == [None] * 3
    *found, refusal = json.loads(result(tasks["notebook"]))
    assert found == ["far", "mine", 3, HOSTILE, 3]
    assert "DeltaTable" in refusal
    for name, catalog in (("big", "far"), ("other", "workspace")):
        (row,) = tasks[name]["output"]["sql_output"]["file_output"]["query_result"]["rows"]
        assert [value["string_value"] for value in row["values"]] == [catalog, HOSTILE]


def test_a_statement_goes_to_its_warehouse(remote):
    parameters = [{"name": "n", "value": "20", "type": "INT"}]
    text = "SELECT current_catalog(), :n + 1"
    reply = answered(remote, "big", text, parameters=parameters, catalog="far", schema="default")
    assert reply.get("result", {}).get("data_array") == [["far", "21"]], reply


def test_a_cluster_that_is_gone_or_refuses_fails_the_task_and_shows_no_token(remote):
    tasks = ended(remote, *(sql_task(remote, name, name, "SELECT 1") for name in ("gone", "guarded")))
    assert {state(task) for task in tasks.values()} == {"FAILED"}
    assert "HEADRACE_SPARK_CONNECT names for this task, does not answer" in tasks["gone"]["output"]["error"]
    assert "refuses it: Unknown: Bearer [REDACTED]" in tasks["guarded"]["output"]["error"]
    kept = [remote.log_file, *remote.home.glob("headrace.db*"), *remote.home.glob("logs/*/*")]
    assert TOKEN not in json.dumps(tasks)
    assert not [file for file in kept if TOKEN.encode() in file.read_bytes()]


def test_a_cancel_interrupts_the_query(remote):
    from pyspark.sql.connect.proto import InterruptResponse

    run_id = remote.post("run-now", job_id=remote.create(sql_task(remote, "endless", "watched", ENDLESS)))["run_id"]
    until(lambda: remote.gateway.queries.qsize() or "result_state" in remote.get("runs/get", run_id=run_id)["state"])
    remote.post("runs/cancel", run_id=run_id)
    assert state(remote.finished(run_id)) == "CANCELED"
    assert InterruptResponse.FromString(remote.gateway.interrupts.get_nowait()).interrupted_ids


@pytest.mark.parametrize(
    "setting",
    [
        f'{{"big": "https://host/;token={TOKEN}"}}',
        f'{{"big": "sc://host:99999/;token={TOKEN}"}}',
        f'{{"big": "sc://host/;token={TOKEN}=="}}',
        f'{{"big": "sc://host/;token={TOKEN};session_id=1"}}',
        f'{{"*": "sc://host/;token={TOKEN}"}}',
        f"sc://host/;token={TOKEN}",
    ],
)
def test_a_bad_setting_is_refused_without_its_token(monkeypatch, setting):
    monkeypatch.setenv("HEADRACE_SPARK_CONNECT", setting)
    with pytest.raises(InvalidParameterError, match="HEADRACE_SPARK_CONNECT") as refusal:
        load_settings()
    assert TOKEN not in str(refusal.value)
