"""JAR and spark-submit tasks, through the host's own Java or Spark. Neither sees Headrace's catalog."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from headrace.model.work import Program
from headrace.runtime.code import stored_file
from headrace.runtime.context import CodeNotFoundError, NotInstalledError, TaskContext
from headrace.runtime.dbutils.secrets import with_secrets

_PLACES = ("dbfs:", "/Volumes/", "/Workspace/", "/dbfs/")


class ProgramError(Exception):
    pass


def run(context: TaskContext) -> None:
    launch = context.launch
    if launch.program == Program.SPARK_SUBMIT:
        command = [*_spark_submit(context), *(_on_disk(context, each) for each in launch.arguments)]
    else:
        command = [*_jar_command(context), *launch.arguments]
    if status := subprocess.call(command, cwd=context.scratch):
        raise ProgramError(f"{launch.source or 'spark-submit'} ended with status {status}. Its output is in the log.")


def _jar_command(context: TaskContext) -> list[str]:
    launch = context.launch
    jars = [_jar(context, each["jar"]) for each in launch.jvm_libraries if "jar" in each]
    packages = [each["maven"] for each in launch.jvm_libraries if "maven" in each]
    if not launch.source or not jars:
        raise CodeNotFoundError("A JAR task needs a main_class_name, and a JAR among its libraries.")
    if not os.environ.get("HEADRACE_SPARK_SUBMIT"):
        if packages:
            raise NotInstalledError("Maven libraries need spark-submit. Set HEADRACE_SPARK_SUBMIT to its path.")
        home = os.environ.get("JAVA_HOME")
        java = _program("HEADRACE_JAVA", str(Path(home, "bin", "java")) if home else "java")
        return [*java, "-cp", os.pathsep.join(jars), launch.source]
    lists = {
        "--jars": jars[1:],
        "--packages": [each["coordinates"] for each in packages],
        "--repositories": [each["repo"] for each in packages if each.get("repo")],
        "--exclude-packages": [name for each in packages for name in each.get("exclusions", ())],
    }
    options = [word for flag, values in lists.items() if values for word in (flag, ",".join(values))]
    return [*_spark_submit(context), "--class", launch.source, *options, jars[0]]


def _spark_submit(context: TaskContext) -> list[str]:
    conf = with_secrets(context.endpoint, context.launch.spark_conf)
    return [
        *_program("HEADRACE_SPARK_SUBMIT", ""),
        *(word for pair in conf.items() for word in ("--conf", "=".join(pair))),
    ]


def _program(variable: str, default: str) -> list[str]:
    """The variable can also hold options."""
    words = shlex.split(os.environ.get(variable, "")) or [default]
    if not shutil.which(words[0]):
        missing = f"There is no program {words[0]}." if words[0] else "This task needs Apache Spark's spark-submit."
        raise NotInstalledError(f"{missing} Set {variable} to its path where Headrace runs.")
    return words


def _jar(context: TaskContext, path: str) -> str:
    if not (file := stored_file(context, path)).is_file():
        raise NotInstalledError(f"The library {path} does not exist.")
    return str(file)


def _on_disk(context: TaskContext, argument: str) -> str:
    if not argument.startswith(_PLACES):
        return argument
    return ",".join(str(context.paths.code(each)) for each in argument.split(","))
