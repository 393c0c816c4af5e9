"""The environment variables that the agent, and so every task, starts with."""

import os
from collections.abc import Mapping
from pathlib import Path

# The user's own credentials, and whatever else would point a task at a real workspace or cluster.
_WITHHELD = ("DATABRICKS_", "HEADRACE_", "SPARK_REMOTE", "SPARK_CONNECT_", "SAIL_", "UNITY_")
_PROGRAMS = ("HEADRACE_JAVA", "HEADRACE_SPARK_SUBMIT")


def task_environment(given: Mapping[str, str]) -> dict[str, str]:
    environment = {name: value for name, value in given.items() if name in _PROGRAMS or not name.startswith(_WITHHELD)}
    # Profiles hold real credentials too. The rest is as on a Databricks cluster.
    environment |= {"DATABRICKS_CONFIG_FILE": os.devnull, "TZ": "UTC", "PYTHONUTF8": "1"}
    environment.pop("PYTHONIOENCODING", None)
    direct = given.get("no_proxy") or given.get("NO_PROXY")
    environment["no_proxy"] = environment["NO_PROXY"] = f"{direct},127.0.0.1" if direct else "127.0.0.1"
    if search_path := given.get("PYTHONPATH"):
        environment["PYTHONPATH"] = os.pathsep.join(
            str(Path(each).absolute()) for each in search_path.split(os.pathsep)
        )
    return environment
