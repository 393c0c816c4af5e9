import os
import shutil
import subprocess

import pytest

MAIN = """
public class Main {
    public static void main(String[] arguments) {
        System.out.println(String.join("|", arguments) + " " + System.getenv("STAGE"));
        if (arguments.length == 0) throw new IllegalStateException("no arguments");
    }
}
"""
CLUSTER = {"spark_version": "17.3.x", "spark_env_vars": {"STAGE": "test"}, "spark_conf": {"spark.a": "b c"}}


def jar_task(project, key, parameters):
    body = {"main_class_name": "Main", "parameters": parameters}
    return project.task(key, [], spark_jar_task=body, libraries=[{"jar": "./main.jar"}], new_cluster=CLUSTER)


def test_a_jar_runs_on_java(project):
    if not shutil.which("javac"):
        (pytest.fail if os.environ.get("HEADRACE_TEST_JAVA") else pytest.skip)("A JDK is not on PATH.")
    project.write("Main.java", MAIN)
    subprocess.run(
        "javac Main.java && jar --create --file main.jar Main.class", shell=True, cwd=project.root, check=True
    )
    project.define(jar_task(project, "good", ["a b", "{{task.name}}"]), jar_task(project, "bad", []))
    tasks = project.run(status=1)
    assert tasks["good"]["output"]["logs"] == "a b|good test\n"
    assert "Main ended with status 1" in tasks["bad"]["output"]["error"]
    assert "IllegalStateException: no arguments" in tasks["bad"]["output"]["logs"]


def test_the_configured_spark_submit_gets_the_settings_and_real_paths(project):
    project.write("main.jar", "")
    submit = {"parameters": ["--class", "Main", "dbfs:/jars/main.jar", "x"]}
    project.define(
        jar_task(project, "jar", ["x"]), project.task("submit", [], spark_submit_task=submit, new_cluster=CLUSTER)
    )
    refusal = project.run("--only", "submit", status=1)["submit"]["output"]["error"]
    assert "Set HEADRACE_SPARK_SUBMIT" in refusal

    project.environment |= {"HEADRACE_SPARK_SUBMIT": r"printf '%s\n' --master local", "HEADRACE_MOUNTS": "false"}
    jar, submitted = (task["output"]["logs"].splitlines() for task in project.run().values())
    start = ["--master", "local", "--conf", "spark.a=b c", "--class", "Main"]
    assert submitted == [*start, f"{project.home}/dbfs/jars/main.jar", "x"]
    assert (jar[:-2], os.path.isfile(jar[-2]), jar[-1]) == (start, True, "x")  # noqa: PTH113
