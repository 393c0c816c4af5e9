"""A warm parent: it imports once what tasks need, and forks a fresh process for each attempt.

It stays on one thread, or forking would not be safe. When its agent is gone it kills its tasks and exits, because
nobody would time them or hear of their end.
"""

import gc
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

from headrace.model.home import Home
from headrace.runtime import mounts, task
from headrace.runtime.fork_protocol import FORK, FORKED, NOTICE, Warmth, kill_group
from headrace.runtime.paths import Paths


def main() -> None:
    root, warmth, agent_descriptor, use_mounts = sys.argv[1:]
    home = Home(Path(root))
    paths = Paths(home, mounted=use_mounts == "mounts" and mounts.enter(home))
    task.warm_up(Warmth(warmth), paths)
    # Otherwise each task's collector would walk, and so copy, every page of the parent.
    gc.freeze()
    _serve(socket.socket(fileno=int(agent_descriptor)), paths)


def _serve(agent: socket.socket, paths: Paths) -> None:
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    attempts: dict[int, int] = {}
    with suppress(ConnectionError):
        while True:
            readable, _, _ = select.select([agent, woken], [], [])
            if woken in readable:
                woken.recv(4096)
                _reap(agent, attempts)
            if agent in readable:
                message, descriptors, _, _ = socket.recv_fds(agent, FORK.size, 2)
                if not message:
                    break
                pid = _fork(paths, descriptors, (agent, woken, waker))
                (attempts[pid],) = FORK.unpack(message)
                agent.sendall(NOTICE.pack(attempts[pid], pid, FORKED))
    for pid in attempts:
        kill_group(pid, signal.SIGKILL)


def _fork(paths: Paths, descriptors: list[int], own_sockets: tuple[socket.socket, ...]) -> int:
    pid = os.fork()
    if pid == 0:
        try:
            os.setpgid(0, 0)
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for own in own_sockets:
                own.close()
            os._exit(task.run(paths, *descriptors))
        finally:
            os._exit(1)
    # Both sides set the group, so that it exists before either goes on.
    with suppress(OSError):
        os.setpgid(pid, pid)
    for descriptor in descriptors:
        os.close(descriptor)
    return pid


def _reap(agent: socket.socket, attempts: dict[int, int]) -> None:
    while attempts:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == 0:
            return
        if pid in attempts:
            kill_group(pid, signal.SIGKILL)
            agent.sendall(NOTICE.pack(attempts.pop(pid), pid, os.waitstatus_to_exitcode(status)))


if __name__ == "__main__":
    main()
