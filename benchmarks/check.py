"""How long `headrace check` takes on a bundle of 100 jobs, each with code of its own.

Run it on a quiet machine. The exit status is 1 if the figure misses its target.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

SAMPLES = 7
JOBS = 100
MOST_SECONDS = 2
# A masked failure, an append that is retried, and a fire that the clocks skip.
FINDINGS_PER_JOB = 3

JOB = """\
resources:
  jobs:
    NAME:
      name: NAME
      parameters:
        - {name: day, default: "{{job.start_time.iso_date}}"}
      schedule: {quartz_cron_expression: 0 30 2 * * ?, timezone_id: Europe/Prague}
      email_notifications: {on_failure: [team@example.com]}
      tasks:
        - task_key: load
          notebook_task: {notebook_path: load.py}
          timeout_seconds: 600
          max_retries: 2
          retry_on_timeout: true
        - task_key: has_rows
          depends_on: [{task_key: load}]
          condition_task: {left: "{{tasks.load.values.rows}}", op: GREATER_THAN, right: "0"}
        - task_key: report
          depends_on: [{task_key: has_rows, outcome: "true"}]
          sql_task: {warehouse_id: any, file: {path: report.sql}}
        - task_key: publish
          depends_on: [{task_key: load}]
          notebook_task: {notebook_path: publish.py}
        - task_key: tidy
          depends_on: [{task_key: publish}]
          run_if: ALL_DONE
          existing_cluster_id: any
          spark_python_task: {python_file: tidy.py}
"""
HEADER = "# Databricks notebook source\n# MAGIC %run ../common\n\n# COMMAND ----------\n\n"
STEPS = "".join(f'rows = rows.withColumn("c{n}", F.col("amount") * {n}).where("c{n} > 0")\n' for n in range(15))
FILES = {
    "job.yml": JOB,
    "load.py": f'{HEADER}rows = spark.table("raw")\n{STEPS}rows.write.mode("append").saveAsTable("NAME")\n',
    "publish.py": f'{HEADER}rows = spark.table("NAME")\n{STEPS}rows.write.mode("overwrite").saveAsTable("out")\n',
    "report.sql": "SELECT region, sum(amount) AS amount\nFROM NAME\nWHERE day = :day\nGROUP BY region;\n",
    "tidy.py": 'import shutil\n\nshutil.rmtree("/Volumes/main/default/scratch/NAME")\n',
}


def write_bundle(folder: Path) -> None:
    (folder / "databricks.yml").write_text("bundle: {name: speed}\ninclude: ['*/job.yml']\n")
    (folder / "common.py").write_text('# Databricks notebook source\nday = dbutils.widgets.get("day")\n')
    for name in (f"job_{number}" for number in range(JOBS)):
        (folder / name).mkdir()
        for file, text in FILES.items():
            (folder / name / file).write_text(text.replace("NAME", name))


def sample(folder: Path) -> float:
    command = [Path(sys.executable).with_name("headrace"), "check", "--json", "-b", folder, "--home", folder / "home"]
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=False)
    seconds = time.perf_counter() - began
    assert not done.stderr, done.stderr
    assert len(json.loads(done.stdout)) == JOBS * FINDINGS_PER_JOB
    return seconds


def main() -> int:
    with TemporaryDirectory() as name:
        write_bundle(Path(name))
        seconds = median(sample(Path(name)) for _ in range(SAMPLES))
    print(f"Median of {SAMPLES} samples; load average {os.getloadavg()[0]:.2f}")
    print(f"check on {JOBS} jobs, command to exit {seconds:5.2f} s")
    return 0 if seconds < MOST_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
