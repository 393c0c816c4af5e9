"""Apache Spark's answers. The JVM starts only for snippets that it has not seen."""

import fcntl
import hashlib
import json
import os
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
EVALUATE = HERE / "evaluate.py"
ENVIRONMENT = HERE.parents[1] / ".venv-spark"
CACHE = ENVIRONMENT / "answers"
SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "1g",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.session.timeZone": "UTC",
}


def answers(setup, sources):
    # The pins hold Spark's version.
    common = [(HERE / "requirements.txt").read_text(), EVALUATE.read_text(), SETTINGS, setup]
    files = {source: CACHE / hashlib.sha256(json.dumps([common, source]).encode()).hexdigest() for source in sources}
    CACHE.mkdir(exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if new := [source for source, file in files.items() if not file.exists()]:
            for source, answer in zip(new, _ask(setup, new), strict=True):
                files[source].write_text(json.dumps(answer))
        return [json.loads(files[source].read_text()) for source in sources]


def _ask(setup, sources):
    python = str(ENVIRONMENT / "bin/python")
    variables = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": python, "TZ": "UTC"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "request").write_text(json.dumps({"settings": SETTINGS, "setup": setup, "sources": sources}))
        command = [python, EVALUATE, "request", "answers"]
        # It logs a stack trace for each snippet that is meant to fail.
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr[-4000:]
        return json.loads(Path(folder, "answers").read_text())
