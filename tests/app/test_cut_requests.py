"""A task's requests, when the server is down or dies in the middle of one."""

import signal
from contextlib import closing
from http.client import parse_headers

import pytest

from headrace.model import sockets
from headrace.model.home import Home
from tests.support import databases
from tests.support.commands import state
from tests.support.crashes import gated, start

SDK = "from databricks.sdk import WorkspaceClient\nclient = WorkspaceClient()\n"


def socket_of(server):
    """Only PostgreSQL has a lease."""
    ((epoch,),) = databases.execute(server.home, "SELECT coalesce(max(epoch), 0) FROM lease")
    return Home(server.home).server_socket(epoch)


def restart_when_asked(server, release):
    """Kills the server, lets the task go on, and starts another once the task has asked in vain."""
    server.stop(signal.SIGKILL)
    with sockets.listen(socket_of(server)) as listener:
        release()
        listener.accept()[0].close()
    server.start()


def cut(server, release, request_line, *, after_headers=False):
    """Stands between agent and server. Once the server has answered that request, it is killed and its answer lost."""
    address = socket_of(server)
    real = address.rename(address.with_name("real.sock"))
    with sockets.listen(address) as listener:
        release()
        while True:
            with listener.accept()[0] as agent, agent.makefile("rb") as asked, closing(sockets.connect(real)) as onward:
                line, headers = asked.readline(), parse_headers(asked)
                head = "".join(f"{name}: {value}\r\n" for name, value in headers.items()).encode()
                onward.sendall(line + head + b"\r\n" + asked.read(int(headers.get("Content-Length", 0))))
                reply = b"".join(iter(lambda: onward.recv(65536), b""))
                if request_line not in line.decode():
                    agent.sendall(reply)
                    continue
                assert reply.startswith(b"HTTP/1.1 200"), reply
                server.stop(signal.SIGKILL)
                if after_headers:
                    agent.sendall(reply[: reply.index(b"\r\n\r\n") + 4])
                return


def printed(server, run_id):
    task = server.finished(run_id)["tasks"][-1]
    output = server.output(task)
    assert state(task) == "SUCCESS", output.get("error_trace")
    return output["logs"]


def test_a_task_waits_for_a_task_value_and_for_the_catalog(own_server):
    server = own_server.start()
    again = server.project.pipe("again")
    code = f"""
        print(dbutils.jobs.taskValues.get('a', 'n'))
        open({str(again)!r}, 'w').close()
        open({str(again)!r}).read()
        print(spark.table('numbers').count())
    """
    reader, started, release = gated(server, "b", code, "a")
    writer = server.script("a", "spark.range(3).write.saveAsTable('numbers'); dbutils.jobs.taskValues.set('n', 7)")
    run_id = start(server, writer, reader)
    started()
    restart_when_asked(server, release)
    again.read_text()
    restart_when_asked(server, lambda: again.write_text(""))
    assert printed(server, run_id) == "7\n3\n"


@pytest.mark.parametrize("method", ["POST", "DELETE"])
def test_a_table_is_created_and_dropped_once(own_server, method):
    server = own_server.start()
    code = """
        spark.range(3).write.saveAsTable('kept')
        spark.sql('CREATE TABLE dropped (n INT)')
        spark.sql('DROP TABLE dropped')
        print(spark.table('kept').count(), spark.catalog.tableExists('dropped'))
    """
    task, started, release = gated(server, "a", code)
    run_id = start(server, task)
    started()
    cut(server, release, f"{method} /api/2.1/unity-catalog/tables")
    assert printed(server.start(), run_id) == "3 False\n"


@pytest.mark.parametrize("after_headers", [False, True])
def test_run_now_starts_one_run(own_server, after_headers):
    server = own_server.start()
    job_id = server.create(server.script("a"))
    task, started, release = gated(server, "a", f"{SDK}print(client.jobs.run_now({job_id}).run_id)")
    run_id = start(server, task)
    started()
    cut(server, release, "jobs/run-now", after_headers=after_headers)
    told = int(printed(server.start(), run_id))
    assert [run["run_id"] for run in server.get("runs/list", job_id=job_id)["runs"]] == [told]


def test_a_change_whose_answer_cannot_be_given_again_is_reported_and_not_repeated(own_server):
    server = own_server.start()
    task, started, release = gated(server, "a", f"{SDK}client.jobs.create(name='made by a task')")
    run_id = start(server, task)
    started()
    cut(server, release, "jobs/create")
    (task,) = server.start().finished(run_id)["tasks"]
    assert "after it had stored this request's change" in server.output(task)["error"]
    assert len(server.get("list", name="made by a task")["jobs"]) == 1


def test_a_block_is_added_to_a_file_once(own_server):
    server = own_server.start()
    code = "with client.dbfs.open('/a', write=True) as file: file.write(b'once')\nprint(open('/dbfs/a').read())"
    task, started, release = gated(server, "a", SDK + code)
    run_id = start(server, task)
    started()
    cut(server, release, "dbfs/add-block")
    assert printed(server.start(), run_id) == "once\n"
