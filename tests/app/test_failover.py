"""Two servers on one PostgreSQL database and one home, so that both reach the same agent."""

import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from headrace.model.home import Home
from headrace.store.opening import remembered_url
from tests.support.commands import state
from tests.support.crashes import gated, start
from tests.support.postgres import Postgres, needs_postgres
from tests.support.servers import Server, until

pytestmark = needs_postgres


@pytest.fixture(scope="module")
def postgres():
    made = Postgres()
    yield made
    made.close()


@pytest.fixture
def servers(postgres, tmp_path_factory):
    """The leader, and the other."""
    pair, url = [Server(tmp_path_factory.mktemp("server")) for _ in range(2)], postgres.new_database()
    pair[1].environment["HEADRACE_HOME"] = str(pair[0].home)
    try:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda server: server.start("--database", url), pair))
        until(lambda: any(map(leads, pair)))
        yield sorted(pair, key=leads, reverse=True)
    finally:
        for server in pair:
            server.close()


def leads(server):
    return server.http.get("/healthz").headers.get("X-Headrace-Role") == "leader"


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_task_goes_on_under_the_next_leader(servers, blow):
    leader, other = servers
    assert not leads(other)
    code = "from databricks.sdk.runtime import dbutils\nprint(dbutils.secrets.listScopes())"
    task, started, release = gated(other, "first", code)
    run_id = start(other, task, other.script("second", "", "first"))
    started()

    leader.process.send_signal(blow)
    release()
    run = other.finished(run_id)

    assert [(each["task_key"], state(each)) for each in run["tasks"]] == [("first", "SUCCESS"), ("second", "SUCCESS")]
    assert leads(other)
    if blow == signal.SIGSTOP:
        leader.process.send_signal(signal.SIGCONT)
        until(lambda: not leads(leader))
        assert state(leader.run(leader.create(leader.script("third")))) == "SUCCESS"


def test_a_statement_that_has_begun_gets_its_id_and_no_503_when_the_database_goes_away(servers, postgres):
    def statements():
        with psycopg.connect(url) as connection:
            return connection.execute("SELECT count(*) FROM attempts").fetchone()[0]

    server = servers[0]
    url = remembered_url(Home(Path(server.environment["HEADRACE_HOME"])))
    body = {"statement": "SELECT 1", "warehouse_id": "any", "wait_timeout": "50s"}
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(server.http.post, "/api/2.0/sql/statements", json=body, timeout=60)
        until(statements)
        postgres.crash()
        try:
            reply = asked.result()
        finally:
            postgres.start()

    assert reply.status_code == 200, reply.text
    path = f"/api/2.0/sql/statements/{reply.json()['statement_id']}"
    until(lambda: server.http.get(path).json().get("status") == {"state": "SUCCEEDED"})
    assert statements() == 1


def test_requests_get_503_while_the_database_is_away_and_runs_go_on_after(servers, postgres):
    task, started, release = servers[0].waiting("only")
    run_id = start(servers[0], task)
    started()

    postgres.crash()
    try:
        release()
        for server in servers:
            assert server.get("runs/get", run_id=run_id, status=503)["error_code"] == "TEMPORARILY_UNAVAILABLE"
            server.get("/healthz", status=503)
    finally:
        postgres.start()

    assert [state(each) for each in servers[1].finished(run_id)["tasks"]] == ["SUCCESS"]
