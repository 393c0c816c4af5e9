import json
import random
from datetime import UTC, datetime
from itertools import product

import pytest

from headrace.analysis.bundles import check_bundle, subjects_of
from headrace.analysis.dry_run import Scenario
from headrace.analysis.explanation import explain_job
from headrace.analysis.scenarios import Scenarios
from headrace.analysis.worst_case import worst_case
from headrace.bundle.load import load_bundle
from headrace.model.plan import plan_job
from tests.support.commands import REPOSITORY, Project, magic, notebook
from tests.support.jobs import condition, for_each, job, on, run_job, task
from tests.support.world import FAIL, HANG

NOW = int(datetime(2027, 1, 1, tzinfo=UTC).timestamp()) * 1000
MAIL = {"email_notifications": {"on_failure": ["a@example.com"]}}
QUESTION = condition("q", "{{job.run_id}}", "GREATER_THAN", "0")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def load(root):
    return load_bundle(root, target=None, variables=[], user="me@example.com", environ={}, run_code=False)


def check(project, *tasks, **fields):
    project.define(*tasks, **fields)
    return check_bundle(load(project.root), NOW)[0]


def found(project, *tasks, **fields):
    return sorted(f"{each.rule} {each.task or ''}".strip() for each in check(project, *tasks, **fields))


def schedule(expression, zone="UTC"):
    return {"schedule": {"quartz_cron_expression": expression, "timezone_id": zone}}


def equal(left, right):
    return [task("a"), condition("q", left, "EQUAL_TO", right, "a")]


def test_the_example_is_clean():
    assert check_bundle(load(REPOSITORY / "examples/call_records"), NOW) == ([], [])


TIMED = {"timeout_seconds": 1200, "retry_on_timeout": True}
HOURLY = schedule("0 0 * * * ?") | MAIL


@pytest.mark.parametrize(
    ("tasks", "fields", "expected"),
    [
        ([task("a"), task("b", "a"), task("z", "b", run_if="ALL_DONE")], {}, ["masked-failure a", "masked-failure b"]),
        ([task("a"), task("z", "a", run_if="AT_LEAST_ONE_FAILED")], {}, ["masked-failure a"]),
        ([task("a"), task("b", "a"), task("z", "a", run_if="ALL_DONE")], {}, []),
        ([task("a"), QUESTION, task("z", "a", on("q", "true"))], {}, ["masked-failure a"]),
        (
            [QUESTION, task("a", on("q", "false")), task("y", "q"), task("z", "a", run_if="ALL_DONE")],
            {},
            ["masked-failure a"],
        ),
        ([QUESTION, task("a", on("q", "true"), on("q", "false")), task("b", "a")], {}, ["never-runs a"]),
        ([task("a", disabled=True), task("b", "a"), task("c", "b")], {}, ["never-runs b"]),
        ([task("a")], schedule("0 0 6 * * ?"), ["no-failure-notification"]),
        ([task("a"), task("b", "a", **MAIL)], schedule("0 0 6 * * ?"), []),
        (
            [task("a", **MAIL), task("b", "a")],
            {"trigger": {"periodic": {"interval": 1, "unit": "DAYS"}}},
            ["no-failure-notification"],
        ),
        ([task("a", max_retries=2, **TIMED), task("b", **TIMED)], HOURLY, []),
        ([task("a", max_retries=2, **TIMED), task("b", "a", timeout_seconds=1)], HOURLY, ["worst-case-overlap"]),
        ([task("a", max_retries=5, **TIMED)], HOURLY | {"timeout_seconds": 3600}, []),
        ([for_each("a", "[1, 2, 3, 4]", task("b", **TIMED))], HOURLY, ["worst-case-overlap"]),
        ([for_each("a", "[1, 2, 3, 4]", task("b", **TIMED), concurrency=2)], HOURLY, []),
        ([task("a", max_retries=1, timeout_seconds=5)], {}, ["timeout-not-retried a"]),
        ([task("a", max_retries=1, timeout_seconds=5, retry_on_timeout=False)], {}, []),
        ([task("a", max_retries=-1)], {}, ["unlimited-retries a"]),
        ([task("a", max_retries=-1)], {"timeout_seconds": 60}, []),
        (equal("{{tasks.a.values.rows}}", "0"), {}, ["string-comparison q"]),
        (equal("{{job.start_time.month}}", "01"), {}, ["string-comparison q"]),
        (equal("12.0", "12"), {}, ["string-comparison q"]),
        (equal("{{job.start_time.month}}", "1"), {}, []),
        (equal("{{tasks.a.values.ok}}", "true"), {}, []),
        ([task("a", parameters={"x": "{{params.day}}", "y": "${run_date}"})], {}, ["unknown-reference a"] * 2),
        ([task("a", parameters={"x": '{"a": {"b": "{{job.id}}"}}'})], {}, []),
        ([task("a")], {"parameters": [{"name": "day", "default": "{{ ds }}"}]}, ["unknown-reference"]),
        ([task("a"), task("b", parameters={"x": "{{tasks.a.values.x}}"})], {}, ["unknown-reference b"]),
        (
            [task("a"), task("b", "a"), for_each("c", "[1]", task("d", parameters={"x": "{{tasks.a.values.x}}"}), "b")],
            {},
            [],
        ),
        ([task("a", max_retries=-1)], {"tags": {"headrace.ignore": "dst-skip unlimited-retries"}}, []),
    ],
)
def test_settings(project, tasks, fields, expected):
    assert found(project, *tasks, **fields) == expected


@pytest.mark.parametrize(
    ("expression", "zone", "date"),
    [
        ("0 30 2 * * ?", "Europe/Prague", "2027-03-28"),
        ("0 0 2 * * ?", "America/New_York", "2027-03-14"),
        ("0 15 2 * * ?", "Australia/Lord_Howe", "2027-10-03"),
        ("0 30 2 25 * ?", "Europe/Prague", "2029-03-25"),
        ("0 0 3 * * ?", "Europe/Prague", None),
        ("0 30 2 ? * MON-FRI", "Europe/Prague", None),
        ("0 30 * * * ?", "Europe/Prague", None),
        ("0 30 2 * * ?", "GMT+01:00", None),
    ],
)
def test_the_next_fire_that_the_clocks_skip(project, expression, zone, date):
    findings = check(project, task("a"), **schedule(expression, zone), **MAIL)
    assert [(each.rule, each.consequence[3:13]) for each in findings] == ([("dst-skip", date)] if date else [])


RETRY, WIDGET, REFERENCE = "non-idempotent-retry", "missing-widget", "unknown-reference"


@pytest.mark.parametrize(
    ("cells", "rule", "marked"),
    [
        (['(df.write\n  .mode("append")\n  .saveAsTable("t"))'], RETRY, ".mode"),
        (['w = df.write.mode("append")\nw.save(path)'], RETRY, ".mode"),
        (['df.writeTo("t").append()'], RETRY, "writeTo"),
        (['!ls\ndf.write.insertInto("t")'], RETRY, "insertInto"),
        (['spark.sql(f"""\n  -- all\n  INSERT INTO {name} SELECT 1""")'], RETRY, "INSERT"),
        (['q = "insert into t values (1)"', "spark.sql(q)"], RETRY, "spark.sql"),
        ([magic("%sql\nDELETE FROM other;\nINSERT INTO t VALUES (1)")], RETRY, "INSERT"),
        ([magic("%sql\nTRUNCATE TABLE bronze.t;\nINSERT INTO silver.t VALUES (1)")], RETRY, "INSERT"),
        ([magic("%sql\nINSERT INTO silver.t SELECT * FROM bronze.t WHERE error IS NULL")], RETRY, "INSERT"),
        (['spark.sql(f"DELETE FROM main.{schema}.t")\ndf.write.insertInto("silver.t")'], None, ""),
        (['if new:\n  df.write.save(p, mode="overwrite")\nelse:\n  df.write.save(p, mode="append")'], RETRY, "append"),
        (['if old:\n  spark.sql("DELETE FROM t")\nelse:\n  print()\ndf.write.insertInto("t")'], None, ""),
        (['q: str = "INSERT INTO t VALUES (1)"\nspark.sql(q)'], RETRY, "spark.sql"),
        (['DeltaTable.forName(spark, "s").toDF().write.insertInto("t")'], RETRY, "insertInto"),
        (['DeltaTable.forName(spark, "t").delete()\ndf.write.insertInto("t")'], None, ""),
        (['names = DeltaTable.forName(spark, "t").toDF().columns\nnames.append("x")'], None, ""),
        ([magic("%run ./lib/shared"), "log()"], RETRY, "audit"),
        ([magic("%run ./lib/shared")], None, ""),
        (['# df.write.mode("append").save(p)\nprint("INSERT INTO t")\nrows.append(1)'], None, ""),
        (
            [
                magic("%sql\n-- INSERT INTO t\nSELECT 'INSERT INTO t :a', raw:field, x::int"),
                magic("%md\nINSERT INTO t"),
            ],
            None,
            "",
        ),
        ([magic("%sql\nMERGE INTO t USING s ON t.a = s.a WHEN NOT MATCHED THEN INSERT *")], None, ""),
        ([magic("%sql\nINSERT INTO t REPLACE WHERE d = 1 SELECT 1")], None, ""),
        ([magic("%sql\nINSERT INTO t SELECT * FROM s WHERE id NOT IN (SELECT id FROM t)")], None, ""),
        ([magic("%sql\nCREATE TABLE t (a INT);\nINSERT INTO t VALUES (1)")], None, ""),
        ([magic("%sql\nCREATE TABLE IF NOT EXISTS t (a INT);\nINSERT INTO t VALUES (1)")], RETRY, "INSERT"),
        (['spark.sql(f"DELETE FROM {t} WHERE d = 1")\ndf.write.mode("append").saveAsTable(t)'], None, ""),
        (['df.write.option("txnAppId", a).option("txnVersion", 1).mode("append").save(p)'], None, ""),
        (['df.writeStream.outputMode("append").toTable("t")'], None, ""),
        (['x = 1\ndbutils.widgets.get("day")'], WIDGET, '"day"'),
        ([magic("%sql\nSELECT :given, :of_job,\n:day")], WIDGET, ":day"),
        ([magic("%sql\nSELECT '${given}', '${day}'")], REFERENCE, "${day}"),
        ([magic('%run ./lib/shared $passed="1"'), 'dbutils.widgets.get("declared")'], None, ""),
        (['try:\n    dbutils.widgets.get("day")\nexcept Exception:\n    pass'], None, ""),
        ([magic("%run /Shared/elsewhere"), 'dbutils.widgets.get("day")'], None, ""),
        (['dbutils.jobs.taskValues.get(taskKey="other", key="n")'], REFERENCE, "taskKey"),
        (['# headrace: ignore[non-idempotent-retry]\ndf.write \\\n  .mode("append").save(p)'], None, ""),
        ([magic("%sql\nINSERT INTO t VALUES (1) -- headrace: ignore[non-idempotent-retry]")], None, ""),
        (['f()  # headrace: ignore[missing-widget]\ndbutils.widgets.get("day")'], WIDGET, '"day"'),
    ],
)
def test_code(project, cells, rule, marked):
    log = 'def log():\n    spark.sql("INSERT INTO audit VALUES (1)")'
    project.write("lib/shared.py", notebook('dbutils.widgets.text("declared", "")', magic("%run ./shared"), log))
    reader = project.notebook("a", cells, parameters={"given": "1"}, max_retries=1)
    findings = check(project, reader, task("other"), parameters=[{"name": "of_job", "default": ""}])
    assert [each.rule for each in findings] == ([rule] if rule else [])
    for each in findings:
        assert marked in (project.root / each.file).read_text().split("\n")[each.line - 1]


def test_sql_files_scripts_and_jupyter_notebooks_are_read(project):
    cell = {"cell_type": "code", "source": ["x = 1\n", "dbutils.widgets.get('day')"]}
    cells = [{"cell_type": "markdown", "source": ["# Title"]}, cell]
    path = project.write("n.ipynb", json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}, indent=1))
    tasks = [
        project.task("n", [], notebook_task={"notebook_path": path}),
        project.sql_file("q", "SELECT {{given}};\nSELECT {{day}};\nSELECT '${given}'"),
        project.script("s", "\n\ndf.write.save(p, mode='append')", max_retries=1),
        project.script("once", "df.write.save(p, mode='append')"),
    ]
    fields = {"parameters": [{"name": "given", "default": ""}]}
    places = [(each.rule, each.file, each.line) for each in check(project, *tasks, **fields)]
    assert places == [(WIDGET, "n.ipynb", 15), (WIDGET, "q.sql", 2), (REFERENCE, "q.sql", 3), (RETRY, "s.py", 3)]
    assert found(project, tasks[2], tags={"headrace.rollback": "true"}) == []
    assert found(project, tasks[3], tags={"headrace.auto-repair": "1"}) == [f"{RETRY} once"]


def test_a_run_job_task_supplies_widgets(project):
    child = job(project.notebook("a", ['dbutils.widgets.get("day")']))
    project.define_jobs(
        {"child": child, "parent": job(run_job("r", "${resources.jobs.child.id}"), parameters={"day": ""})}
    )
    assert check_bundle(load(project.root), NOW) == ([], [])


@pytest.mark.parametrize(
    ("code", "parameters", "masked"),
    [
        ("raise RuntimeError('failed above')", {}, False),
        ("if bad:\n    raise RuntimeError", {"state": "{{tasks.a.result_state}}"}, False),
        ("if bad:\n    raise RuntimeError", {}, True),
    ],
)
def test_a_handler_that_raises_masks_nothing(project, code, parameters, masked):
    handler = project.notebook("z", [code], "a", parameters=parameters, run_if="ALL_DONE")
    assert found(project, task("a"), handler) == ["masked-failure a"] * masked


def test_a_graph_with_too_many_cases_is_told_of_and_raises_no_alarm(project):
    wide = [task(f"t{number}") for number in range(20)]
    joined = task("j", *(each["task_key"] for each in wide), run_if="NONE_FAILED")
    project.define(*wide, joined, QUESTION, task("z", "j", on("q", "true"), on("q", "false")))
    findings, gaps = check_bundle(load(project.root), NOW)
    assert "never-runs" not in {each.rule for each in findings}
    assert "job: The graph above z has too many cases to tell whether it can run." in gaps


def random_tasks(chance):
    tasks = []
    for key in "abcde":
        above = chance.sample(tasks, min(len(tasks), chance.randint(0, 2)))
        edges = [
            on(each["task_key"], chance.choice(["true", "false"])) if "condition_task" in each else each["task_key"]
            for each in above
        ]
        run_if = chance.choice(
            ["ALL_SUCCESS"] * 4
            + ["ALL_DONE", "NONE_FAILED", "AT_LEAST_ONE_SUCCESS", "AT_LEAST_ONE_FAILED", "ALL_FAILED"]
        )
        fields = {"run_if": run_if, "disabled": chance.random() < 0.05}
        is_question = chance.random() < 0.25
        tasks.append(
            condition(key, "{{job.run_id}}", "GREATER_THAN", "0", *edges, **fields)
            if is_question
            else task(key, *edges, **fields)
        )
    return tasks


def test_the_search_agrees_with_trying_every_case():
    never = 0
    for seed in range(40):
        plan = plan_job(job(*random_tasks(random.Random(seed))))
        scenarios, can_run = Scenarios(plan), set()
        choices = [
            ("fail", "true", "false") if each.kind == "condition_task" else ("fail", "true")
            for each in plan.tasks.values()
        ]
        for case in product(*choices):
            answers = dict(zip(plan.tasks, case, strict=True))
            run = scenarios.play(Scenario(frozenset(key for key in answers if answers[key] == "fail"), answers))
            can_run.update(filter(run.ran, plan.tasks))
        assert set(filter(scenarios.in_which_runs, plan.tasks)) == can_run, seed
        never += len(plan.tasks) - len(can_run)
    assert never


def test_what_explain_foretells_is_what_the_engine_does(project, world):
    masked = 0
    for seed in range(12):
        tasks = random_tasks(random.Random(seed))
        findings = {each.task for each in check(project, *tasks) if each.rule == "masked-failure"}
        subject = subjects_of(load(project.root), NOW)["job"]
        for each in explain_job(subject, [], subject.plan.tasks).tasks:
            if each.kind == "notebook_task" and subject.scenarios.plain.ran(each.task):
                world.acts = {each.task: FAIL}
                history = world.run(job(*tasks))
                assert history.run.status.result == each.failure.result, seed
                assert not any(history.latest[key].resolved for key in each.failure.skipped), seed
                assert all(history.latest[key].resolved for key in each.failure.started), seed
                assert each.task in findings or not history.run.status.succeeded, seed
                masked += history.run.status.succeeded
    assert masked


def test_the_worst_case_is_what_the_engine_takes(world):
    limits = {"timeout_seconds": 60, "max_retries": 2, "retry_on_timeout": True}
    settings = job(task("a", min_retry_interval_millis=100_000, **limits), task("b", "a", run_if="ALL_DONE", **limits))
    world.acts = {"a": HANG, "b": HANG}
    run, plan = world.run(settings).run, plan_job(settings)
    worst = worst_case(plan, Scenarios(plan).plain)
    assert (worst.span.ms, worst.path) == (run.end_time - run.start_time, ["a", "b"])


@pytest.mark.parametrize(("mode", "stopped"), [("NEVER", ["b"]), ("ON_FAILURE", [])])
def test_a_failure_in_a_continuous_job_stops_the_other_tasks_unless_it_is_retried(project, mode, stopped):
    assert found(project, task("a"), task("b"), continuous={"task_retry_mode": mode}, **MAIL) == []
    (first,) = explain_job(subjects_of(load(project.root), NOW)["job"], [], ["a"]).tasks
    assert (first.failure.result, first.failure.skipped) == ("FAILED", stopped)


def test_a_job_without_tasks_has_no_findings(project):
    assert found(project, **schedule("0 0 6 * * ?")) == []
