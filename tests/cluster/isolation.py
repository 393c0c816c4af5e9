"""Runs a command in namespaces of its own: its network has no route out, and all that it starts ends with it.

python -m tests.cluster.isolation pytest tests/cluster/inside -k cancel
"""

import os
import shutil
import subprocess
import sys

# Debian keeps `ip` off an ordinary user's path.
PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
OWN_PROCESSES = ["--pid", "--kill-child", "--mount-proc"]


def isolated(*command):
    # Not as a mapped root, whom PostgreSQL would refuse.
    user = ["--user", "--map-current-user", "--keep-caps"] if os.getuid() else []
    # The shell stays, to reap orphans.
    script = 'mount -t tmpfs tmpfs /run && ip link set lo up && "$@"; exit $?'
    unshare = ["unshare", *user, "--net", *OWN_PROCESSES]
    return ["env", f"PATH={PATH}", "setpriv", "--pdeathsig", "KILL", *unshare, "sh", "-c", script, "-", *command]


def obstacle():
    """Why this host cannot make the namespaces, if it cannot."""
    for program in ("ip", "unshare", "nsenter", "setpriv"):
        if not shutil.which(program, path=PATH):
            return f"`{program}` is not installed."
    trial = subprocess.run(isolated("ip", "link", "add", "trial", "type", "bridge"), capture_output=True, text=True)
    return f"This host gives no network namespace: {trial.stderr.strip()}" if trial.returncode else None


def is_isolated():
    """A new namespace has no device that is up but its loopback."""
    devices = subprocess.check_output(["ip", "-brief", "link", "show", "up"], text=True, env={"PATH": PATH})
    return [line.split()[0] for line in devices.splitlines()] == ["lo"]


if __name__ == "__main__":
    os.execvp("env", isolated(*sys.argv[1:]))
