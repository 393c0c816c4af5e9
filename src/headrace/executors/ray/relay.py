"""Ray's driver. It keeps an actor on each node, and carries lines of JSON between them and the leader.

It is a process of its own because Ray ends a driver that loses the head, and cannot connect twice in one.
"""

import json
import logging
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread
from typing import Any, TextIO

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from headrace.executors.ray.node import NEWS_SECONDS, Node
from headrace.executors.ray.terms import Terms
from headrace.model.json import Json

_LOOK_SECONDS = 0.5
_ANSWER_SECONDS = NEWS_SECONDS + 3
_JOIN_SECONDS = 30
_HEAD_SECONDS = 10
_ACTOR_THREADS = 8


class Relay:
    def __init__(self, terms: Terms, leader: TextIO) -> None:
        self._terms = terms
        self._leader = leader
        self._speaking = Lock()
        self._alive: set[str] = set()
        self._orders: dict[str, SimpleQueue[Json]] = {}

    def take_orders(self) -> None:
        for line in sys.stdin:
            message = json.loads(line)
            if orders := self._orders.get(message["place"]):
                orders.put(message["order"])

    def follow_cluster(self) -> None:
        terms, followers = self._terms, dict[str, Thread]()
        # Ray's calls wait for a lost head for minutes.
        caller = ThreadPoolExecutor(1)
        options: Json = {
            "namespace": f"headrace-{terms.workspace_id}",
            "log_to_driver": False,
            "logging_level": logging.ERROR,
        }
        try:
            caller.submit(ray.init, terms.address, **options).result(_JOIN_SECONDS)
            self._say(connected=True)
            while True:
                nodes = caller.submit(ray.nodes).result(_HEAD_SECONDS)
                working = {node["NodeID"]: node for node in nodes if node["Alive"] and node["Resources"].get("CPU")}
                self._alive = set(working)
                followers = {node_id: thread for node_id, thread in followers.items() if thread.is_alive()}
                for node_id in working.keys() - followers.keys():
                    followers[node_id] = Thread(target=self._follow_node, args=(working[node_id],), daemon=True)
                    followers[node_id].start()
                time.sleep(_LOOK_SECONDS)
        except Exception as error:
            self._say(trouble=f"Cannot reach Ray at {terms.address}: {str(error) or 'no answer'}", address="")

    def _follow_node(self, node: Json) -> None:
        address = node["NodeManagerAddress"]
        try:
            actor = self._actor_on(node["NodeID"])
            welcome = ray.get(actor.lead.remote(asdict(self._terms)), timeout=_JOIN_SECONDS)
        except (RayError, ValueError) as error:
            welcome = {"refusal": str(error).strip().rpartition("\n")[2]}
        if "refusal" in welcome:
            self._say(trouble=f"The node {address} takes no tasks: {welcome['refusal']}", address=address)
            time.sleep(_ANSWER_SECONDS)
            return
        place, visit, left = welcome["place"], welcome["visit"], Event()
        orders = self._orders[place] = SimpleQueue[Json]()
        member = {"place": place, "address": address, "resources": node["Resources"]}
        self._say(joined=member, holding=welcome["holding"], place=place, outcomes=welcome["outcomes"])
        sender = Thread(target=_send_orders, args=(actor, visit, orders, left), daemon=True)
        sender.start()
        while not left.is_set() and node["NodeID"] in self._alive:
            if (outcomes := _answer(actor.news.remote(visit))) is None:
                break
            if outcomes:
                self._say(place=place, outcomes=outcomes)
        left.set()
        del self._orders[place]
        self._say(left=place)

    def _actor_on(self, node_id: str) -> Any:
        """Ray repeats nothing: only the engine may decide that a task runs again."""
        actor: Any = ray.remote(Node)
        return actor.options(
            name=f"node-{node_id}",
            get_if_exists=True,
            lifetime="detached",
            scheduling_strategy=NodeAffinitySchedulingStrategy(node_id, soft=False),
            num_cpus=0,
            max_restarts=0,
            max_task_retries=0,
            max_concurrency=_ACTOR_THREADS,
            enable_task_events=False,
        ).remote()

    def _say(self, **news: object) -> None:
        with self._speaking:
            print(json.dumps(news), file=self._leader, flush=True)


def _send_orders(actor: Any, visit: str, orders: SimpleQueue[Json], left: Event) -> None:
    """One batch at a time, since an actor with threads keeps no order."""
    while not left.is_set():
        try:
            batch = [orders.get(timeout=NEWS_SECONDS)]
        except Empty:
            continue
        batch += [orders.get() for _ in range(orders.qsize())]
        if not _answer(actor.obey.remote(visit, batch)):
            left.set()


def _answer(call: Any) -> Any:
    """None if there is none."""
    try:
        return ray.get(call, timeout=_ANSWER_SECONDS)
    except RayError:
        return None


def main() -> None:
    # Ray prints to both streams.
    leader = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    relay, done = Relay(Terms(**json.loads(sys.argv[1])), leader), ThreadPoolExecutor(2)
    for work in (relay.take_orders, relay.follow_cluster):
        # Ray's orderly exit would wait for the head.
        done.submit(work).add_done_callback(lambda _: os._exit(0))
    Event().wait()


if __name__ == "__main__":
    main()
