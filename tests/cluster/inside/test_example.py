"""examples/call_records, unchanged, with its tasks on the nodes and its tables in S3."""

import shutil
from types import SimpleNamespace

from tests.support.commands import REPOSITORY, state
from tests.support.servers import ADMIN_TOKEN
from tests.test_example import DAY, expected_summary, summary


def test_the_example_bills_each_call_once(cluster, server):
    project = server.project
    shutil.copytree(REPOSITORY / "examples/call_records", project.root, dirs_exist_ok=True)
    # As from a laptop, which knows only the server's address.
    laptop = {"HOME": str(project.scratch), "HEADRACE_URL": server.url, "HEADRACE_TOKEN": ADMIN_TOKEN}
    run = project.json("run", *DAY, env=laptop)
    # Its trigger would start it again during other tests.
    server.post("delete", job_id=run["job_id"])

    tasks = {task["task_key"]: task for task in run["tasks"]}
    assert {key for key, task in tasks.items() if state(task) != "SUCCESS"} == {"record_failure"}
    assert summary(tasks) == expected_summary(SimpleNamespace(home=cluster.shared))
    assert len(summary(tasks)) == 4
    tables = server.get("/api/2.1/unity-catalog/tables", catalog_name="workspace", schema_name="call_records")["tables"]
    assert {table["storage_location"].partition("/tables/")[0] for table in tables} == {"s3://lake"}
    assert list(cluster.shared.glob("**/*.parquet")) == []
