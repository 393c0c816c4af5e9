import json

from tests.support.jobs import condition, on

BUNDLE = """\
bundle: {name: test}
experimental:
  scripts: {preinit: touch ran, postinit: touch ran}
python:
  resources: ["defined:load"]
artifacts:
  built: {build: touch ran, files: [{source: ran}]}
resources:
  jobs:
    nightly:
      tasks:
        - task_key: load
          notebook_task:
            notebook_path: /Shared/load
            base_parameters:
              # headrace: ignore[unknown-reference]
              template: "{{name}}"
              day: "{{params.day}}"  # headrace: ignore[dst-skip]
          max_retries: -1
"""


def test_check_runs_nothing_and_reports_in_three_forms(project):
    project.write("databricks.yml", BUNDLE)
    project.write("defined.py", "open('ran', 'w')")
    done = project.headrace("check", "--json", status=1)
    findings = json.loads(done.stdout)
    assert [[each[name] for name in ("rule", "severity", "job", "task", "file", "line")] for each in findings] == [
        ["unknown-reference", "error", "nightly", "load", "databricks.yml", 18],
        ["unlimited-retries", "warning", "nightly", "load", "databricks.yml", 19],
    ]
    assert "{{params.day}}" in findings[0]["message"]
    assert "Python resources are not run" in done.stderr
    assert "/Shared/load was not read" in done.stderr
    assert not (project.root / "ran").exists()

    (project.scratch / ".git").mkdir()
    (run,) = json.loads(project.headrace("check", "--sarif", status=1).stdout)["runs"]
    place = {"artifactLocation": {"uri": "my%20bundle/databricks.yml"}, "region": {"startLine": 18}}
    assert run["results"][0]["locations"][0]["physicalLocation"] == place

    project.write("databricks.yml", BUNDLE.replace("dst-skip", "dst-skip, unknown-reference"))
    assert "databricks.yml:19: warning: unlimited-retries" in project.headrace("check", "--fail-on", "error").stdout
    project.write("databricks.yml", "bundle: [")
    assert project.headrace("check", "--json", status=2).stdout == ""


def test_explain_tells_of_a_job_and_then_of_its_run(project):
    question = condition("q", "1", "EQUAL_TO", "1")
    broken = condition("broken", "word", "LESS_THAN", "1", on("q", "true"))
    handler = condition("handler", "1", "EQUAL_TO", "1", "broken", run_if="ALL_FAILED")
    other = condition("other", "1", "EQUAL_TO", "1", on("q", "false"))
    project.define(
        question, broken, handler, other, schedule={"quartz_cron_expression": "0 0 6 * * ?", "timezone_id": "UTC"}
    )
    job = project.json("explain")
    assert [fire % 86_400_000 for fire in job["triggers"][0]["next_fires"]] == [6 * 3_600_000] * 3
    foretold = next(each["failure"] for each in job["tasks"] if each["task"] == "broken")
    assert foretold == {"result": "SUCCESS_WITH_FAILURES", "skipped": [], "started": ["handler"], "notified": []}
    run = project.json("run")
    explained = project.json("explain", run["run_id"])
    assert explained["state"] == foretold["result"]
    assert {each["task"]: each["reason"] for each in explained["tasks"]} == {
        "q": "Ran because it depends on no task.",
        "broken": "Ran because q answered true.",
        "other": "Did not run because it is on the false branch of q, which answered true.",
        "handler": "Ran because broken failed, and its run_if is ALL_FAILED.",
    }
    assert "If broken fails\n  Starts handler." in project.headrace("explain", "--job", run["job_id"]).stdout
