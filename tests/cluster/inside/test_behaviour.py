"""Tasks behave on Ray as they do on one machine."""

import json

import psutil

from tests.cluster.network import HUB
from tests.cluster.parts import of_module, on, paused, role
from tests.support.commands import state
from tests.support.crashes import start
from tests.support.servers import unique, until
from tests.support.wheels import wheel

WHERE = "import os; print(os.environ['NODE_NAME'])"
HANG = """
import signal, subprocess, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit(print("told to end")))
subprocess.Popen(["sleep", sys.argv[1]])
print("begun")
time.sleep(1000)
"""


def logs(server, task):
    return server.output(task).get("logs", "")


def life_cycles(run):
    return [task["state"]["life_cycle_state"] for task in run["tasks"]]


def await_log(server, run_id, text):
    until(lambda: text in logs(server, server.get("runs/get", run_id=run_id)["tasks"][-1]))


def is_sleeping(seconds):
    return any(each.info["cmdline"] == ["sleep", seconds] for each in psutil.process_iter(["cmdline"]))


def test_values_and_results_pass_between_nodes_that_share_only_the_shared_folder(cluster, server):
    shares = f"""
        import os
        assert os.listdir({str(cluster.network.private)!r}) == []
        dbutils.fs.put("/tmp/note", "filed", True)
        dbutils.jobs.taskValues.set("node", os.environ["NODE_NAME"])
    """
    reads = """
        import os
        seen = dbutils.jobs.taskValues.get("a", "node"), dbutils.fs.head("/tmp/note"), os.environ["NODE_NAME"]
        dbutils.notebook.exit(" ".join(seen))
    """
    tasks = on("node1", server.notebook("a", [shares])), on("node2", server.notebook("b", [reads], "a"))
    run = server.run(server.create(*tasks, server.script("c", "1/0", "b")))
    assert [state(task) for task in run["tasks"]] == ["SUCCESS", "SUCCESS", "FAILED"]
    assert server.output(run["tasks"][1])["notebook_output"]["result"] == "node1 filed node2"
    assert "ZeroDivisionError" in server.output(run["tasks"][2])["error"]


def test_a_task_inherits_nothing_from_ray(server):
    code = """
        import json, os, signal
        blocked = sorted(signal.pthread_sigmask(signal.SIG_BLOCK, []))
        rays = "RAY_", "OMP_", "CUDA_", "PYTHONBREAKPOINT", "LD_PRELOAD"
        names = [name for name in os.environ if name.startswith(rays)]
        print(json.dumps([blocked, names, os.nice(0)]))
    """
    (task,) = server.run(server.create(server.script("a", code)))["tasks"]
    assert json.loads(logs(server, task)) == [[], [], psutil.Process().nice()]


def test_the_log_is_live_and_a_cancel_ends_the_whole_group(server):
    run_id = start(server, server.script("a", HANG, arguments=["1001"]))
    await_log(server, run_id, "begun")
    assert is_sleeping("1001")
    server.post("runs/cancel", run_id=run_id)
    (task,) = server.finished(run_id)["tasks"]
    assert (state(task), logs(server, task)) == ("CANCELED", "begun\ntold to end\n")
    until(lambda: not is_sleeping("1001"))


def test_a_timeout_ends_the_task(server):
    (task,) = server.run(server.create(server.script("a", HANG, arguments=["1002"], timeout_seconds=3)))["tasks"]
    assert state(task) == "TIMEDOUT"
    until(lambda: not is_sleeping("1002"))


def test_a_secret_is_redacted_before_it_leaves_the_node(cluster, server):
    scope, value = unique("scope"), unique("value")
    server.post("/api/2.0/secrets/scopes/create", scope=scope)
    server.post("/api/2.0/secrets/put", scope=scope, key="key", string_value=value)
    code = f"value = dbutils.secrets.get({scope!r}, 'key')\nprint(value, value[::-1])\nraise ValueError(value)"
    (task,) = server.run(server.create(server.script("a", code)))["tasks"]
    output = server.output(task)
    assert f"[REDACTED] {value[::-1]}" in output["logs"]
    assert output["error"] == "ValueError: [REDACTED]"
    assert not any(value in path.read_text() for path in cluster.shared.glob("logs/*/*"))


def test_an_environment_is_built_on_the_node_that_needs_it(cluster, server):
    libraries = [{"whl": str(wheel(cluster.shared / "wheels", "tool", "4.2"))}]
    task = on("node2", server.script("a", "import tool; print(tool.VERSION)", libraries=libraries))
    assert logs(server, server.run(server.create(task))["tasks"][0]).endswith("4.2\n")
    built = [any(cluster.machines[name].folder.glob("**/site-packages/tool")) for name in ("node1", "node2")]
    assert built == [False, True]


def test_a_task_waits_until_a_node_has_the_resources_of_its_node_type(server):
    tasks, starts, releases = zip(*(server.waiting(key) for key in "ab"), strict=True)
    large = {"new_cluster": {"node_type_id": "whole-node", "spark_version": "15.4.x-scala2.12", "num_workers": 0}}

    def start_large(task):
        return start(server, {key: value for key, value in task.items() if key != "existing_cluster_id"} | large)

    holders = [start_large(task) for task in tasks]
    for started in starts:
        started()
    waiting = start_large(server.script("c", WHERE))
    assert state(server.run(server.create(server.script("needs_nothing")))) == "SUCCESS"
    assert life_cycles(server.get("runs/get", run_id=waiting)) == ["RUNNING"]
    releases[0]()
    assert state(server.finished(waiting)) == "SUCCESS"
    releases[1]()
    assert [state(server.finished(run_id)) for run_id in holders] == ["SUCCESS", "SUCCESS"]


def test_a_node_is_refused_without_the_shared_folder_joins_with_it_and_leaves(cluster, server):
    reason = f"10.9.0.13 takes no tasks: This workspace's files are not at {cluster.shared}"
    node, leader = cluster.start_node("node3", cluster.shared), cluster.leader()
    until(lambda: any(reason in entry.get("reason", "") for entry in leader.log()))
    (refused,) = server.run(server.create(on("node3", server.script("a", timeout_seconds=1))))["tasks"]
    assert state(refused) == "TIMEDOUT"
    assert reason in server.output(refused)["error"]

    run_id = start(server, on("node3", server.script("a", WHERE + HANG, arguments=["1003"])))
    node.close()
    node = cluster.start_node("node3")
    await_log(server, run_id, "node3\nbegun")

    node.terminate()
    lost = server.finished(run_id)
    assert (state(lost), life_cycles(lost)) == ("FAILED", ["INTERNAL_ERROR"])
    assert server.output(lost["tasks"][0])["error"] == "The Ray node that ran this task was lost."
    cluster.await_nodes()


def test_a_new_node_that_hears_first_from_a_deposed_leader_follows_the_real_one(cluster):
    deposed, leader, node = cluster.leader(), cluster.follower(), cluster.nodes["node1"]
    # Its relay is a process of its own, and goes on.
    with paused(deposed.process):
        until(lambda: role(leader) == "leader")
        # The agent that this starts leaves the later epoch in the node's home.
        node.kill()
        cluster.await_nodes()
        (before,) = of_module(node.process, "local.agent")
        with paused(*of_module(leader.process, "ray.relay")):
            node.kill()
            until(lambda: set(of_module(node.process, "local.agent")) - {before})
        cluster.await_nodes()
    until(lambda: role(deposed) == "follower")


def test_the_listener_for_metadata_calls_hears_a_node(cluster, server):
    code = f"import socket; socket.create_connection(({HUB!r}, 80)).close()"
    assert state(server.run(server.create(on("node1", server.script("a", code))))) == "SUCCESS"
    assert until(lambda: cluster.network.web_calls).pop()[:2] == ["10.9.0.11", HUB]
