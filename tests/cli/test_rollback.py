"""The tag headrace.rollback, through the real command."""

import pytest

from tests.support.commands import state

ON = {"headrace.rollback": "true"}
START = """
import os, signal, sys, time
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
with open("-".join(sys.argv[1:]), "a") as tally:
    attempt = tally.tell() + tally.write("x")
"""


def script(project, key, code, *after, arguments=(), **fields):
    arguments = [str(project.scratch / f"attempts of {key}"), *arguments]
    return project.script(key, START + code, *after, arguments=arguments, **fields)


@pytest.mark.parametrize(
    ("tags", "total", "note"),
    [
        (ON, 70, "Rolled back attempt 2 in workspace.default.t: version 4 undoes version 3 (WRITE; 70 rows written)."),
        ({}, 210, "Warning: attempt 2 had committed version 2 (WRITE; 70 rows written) to workspace.default.t."),
    ],
)
def test_an_append_that_is_killed_then_raises_and_then_succeeds(project, tags, total, note):
    code = """
spark.range(70).write.mode("append").saveAsTable("t")
if attempt == 1:
    os.kill(os.getpid(), signal.SIGKILL)
assert attempt == 3
print(spark.table("t").count(), "in all")
"""
    create = project.sql_file("create", "CREATE TABLE t (id bigint)")
    project.define(create, script(project, "load", code, "create", max_retries=2), tags=tags)
    printed = project.headrace("run").stdout
    assert f"  {total} in all" in printed
    assert f"load, before attempt 3:\n  {note}" in printed
    assert "load, before attempt 2:" in printed
    assert note in project.headrace("logs", 1, "load").stdout


def test_a_repair_undoes_a_called_notebook_that_was_killed_and_does_so_once(project):
    project.notebook("called", ["spark.range(70).write.mode('append').saveAsTable('t')"])
    cells = [
        "dbutils.notebook.run('./called', 0)",
        "dbutils.library.restartPython()",
        "import os, signal\nif dbutils.widgets.get('repairs') == '0': os.kill(os.getpid(), signal.SIGKILL)",
        "print(spark.table('t').count(), 'in all')",
    ]
    load = project.notebook("load", cells, parameters={"repairs": "{{job.repair_count}}"})
    project.define(load, project.script("after", "", "load"), tags=ON)
    project.headrace("run", status=1)
    printed = project.headrace("repair", 1).stdout
    assert "Rolled back attempt 1: dropped workspace.default.t, which it created." in printed
    assert "  70 in all" in printed


def test_an_attempt_that_timed_out_is_undone(project):
    written = project.scratch / "written"
    code = f"""
spark.range(70).write.mode("append").saveAsTable("t")
if not os.path.exists({str(written)!r}):
    open({str(written)!r}, "w").close()
    time.sleep(600)
print(spark.table("t").count(), "in all")
"""

    def define(seconds):
        load = script(project, "load", code, "create", timeout_seconds=seconds)
        project.define(project.sql_file("create", "CREATE TABLE t (id bigint)"), load, tags=ON)

    define(seconds := 2)
    printed = project.headrace("run", status=1).stdout
    # A busy machine needs longer to get as far as the write.
    while not written.exists():
        define(seconds := seconds * 3)
        printed = project.headrace("repair", 1, status=1).stdout
    assert "load: TIMEDOUT" in printed
    define(0)
    printed = project.headrace("repair", 1).stdout
    assert "70 rows written" in printed
    assert "  70 in all" in printed


def test_each_iteration_undoes_its_own_and_a_refusal_is_not_retried(project):
    each = """
day = sys.argv[2]
spark.sql(f"INSERT INTO t REPLACE WHERE day = {day} VALUES ({attempt}, {day})")
spark.sql(f"INSERT INTO log VALUES ({day})")
assert attempt == 2 or day == "3"
"""
    # A statement of the API is a run of its own, and so another writer.
    clash = """
from databricks.sdk import WorkspaceClient
print(sorted(row.day for row in spark.table("log").collect()), "logged")
spark.sql("INSERT INTO t VALUES (9, 9)")
statements = WorkspaceClient().statement_execution
statements.execute_statement("UPDATE t SET n = 0", "any", wait_timeout="50s")
sys.exit(1)
"""
    create = "CREATE TABLE t (n int, day int) PARTITIONED BY (day); CREATE TABLE log (day int)"
    nested = script(project, "each", each, arguments=["{{input}}"], max_retries=1)
    loop = project.task("loop", ["create"], for_each_task={"inputs": "[1, 2, 3]", "concurrency": 3, "task": nested})
    project.define(
        project.sql_file("create", create), loop, script(project, "clash", clash, "loop", max_retries=5), tags=ON
    )
    last = project.run(status=1)["clash"]
    assert (state(last), last["attempt_number"]) == ("FAILED", 1)
    assert "In workspace.default.t, version 9 (UPDATE by " in last["output"]["error"]
    assert "take the tag headrace.rollback off" in last["output"]["error"]
    assert "[1, 2, 3] logged" in project.headrace("logs", 1, "clash").stdout


def test_the_tag_is_true_or_false(project):
    project.define(project.script("a", ""), tags={"headrace.rollback": "yes"})
    assert "The tag headrace.rollback takes true or false." in project.headrace("validate", status=2).stderr
