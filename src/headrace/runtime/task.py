"""The life of a task's process, from the fork to its exit."""

import atexit
import gc
import io
import os
import re
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from headrace.model.clock import system_clock
from headrace.model.home import Home
from headrace.model.json import Json
from headrace.model.work import Launch, Program
from headrace.runtime import access, environments, journal, spark
from headrace.runtime.context import CannotStartError, Restart, TaskContext
from headrace.runtime.dbutils.notebook import NotebookExit
from headrace.runtime.dbutils.secrets import Secrets
from headrace.runtime.endpoint import Endpoint
from headrace.runtime.fork_protocol import RESTART, Warmth
from headrace.runtime.paths import Paths

_MODULES = {
    Program.NOTEBOOK: "notebook.runner",
    Program.SCRIPT: "script",
    Program.WHEEL: "wheel",
    **dict.fromkeys((Program.SQL_FILE, Program.SAVED_QUERY, Program.STATEMENT), "sql_task"),
}
_SECRET = re.compile(r"\{\{secrets/([^/]+)/([^/]+)\}\}")


def warm_up(warmth: Warmth, home: Home) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # By the line, so that a task that is killed has shown how far it got.
            stream.reconfigure(line_buffering=True, errors="backslashreplace")
    for program in (Program.SCRIPT, Program.WHEEL):
        _program(program)
    # A task's own libraries may break these imports. That task then meets the error itself, if it needs them.
    with suppress(Exception):
        if warmth is not Warmth.BARE:
            _program(Program.NOTEBOOK).preload(home)
        if warmth is Warmth.SPARK:
            spark.preload()


def run(paths: Paths, journal_descriptor: int, log_descriptor: int) -> int:
    """Gives the exit code."""
    os.set_inheritable(journal_descriptor, False)
    os.dup2(log_descriptor, 1)
    os.dup2(log_descriptor, 2)
    os.close(log_descriptor)
    facts = journal.facts_in(journal_descriptor)
    launch, endpoint = Launch(**facts["launch"]), Endpoint(facts["port"], facts["token"])
    context = TaskContext(launch, paths, endpoint, journal_descriptor, facts["marker"], facts.get("resumed", {}))
    pid = os.getpid()
    needs_environment = bool(launch.requirements) and "environment" not in facts
    began = {} if needs_environment or "code_start_time" in facts else {"code_start_time": system_clock()}
    context.report(pid=pid, **began)
    report: Json = {"completed": True}
    code = 0
    try:
        _prepare(context, quietly="pid" in facts)
        if needs_environment:
            context.report(environment=environments.ensure(context, launch.requirements).folder.name)
            raise Restart({})
        environments.keep_pip_private(context)
        if not launch.local:
            access.install(endpoint, paths)
        _program(launch.program).run(context)
    except NotebookExit:
        pass
    except Restart as restart:
        report, code = {"resumed": restart.state, "restarts": facts.get("restarts", 0) + 1}, RESTART
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code not in (0, None):
            report, code = _failure(error), 1
    # A process that the user's code forked can fall through to here too.
    if os.getpid() == pid:
        context.report(**report, used_spark=spark.was_started() or facts.get("used_spark", False))
    _shut_down()
    return code


def _program(name: str) -> ModuleType:
    return import_module(f"headrace.runtime.{_MODULES[Program(name)]}")


def _prepare(context: TaskContext, *, quietly: bool) -> None:
    launch = context.launch
    os.environ.update(_with_secrets(context, launch.environment))
    os.environ.update(DATABRICKS_HOST=context.endpoint.url, DATABRICKS_TOKEN=context.endpoint.token)
    # Python reseeds its own generator after a fork. NumPy does not, and every task would draw the same numbers.
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    spark.install(context.paths, context.endpoint, _with_secrets(context, launch.spark_conf))
    if launch.jvm_libraries and not quietly:
        names = (each.get("jar") or each["maven"]["coordinates"] for each in launch.jvm_libraries)
        print(f"Headrace's Spark has no JVM, so it does not load {', '.join(names)}.", file=sys.stderr)


def _with_secrets(context: TaskContext, settings: Mapping[str, str]) -> dict[str, str]:
    """As on Databricks, a reference counts only if it is the whole value."""
    references = {name: _SECRET.fullmatch(value) for name, value in settings.items()}
    secrets = Secrets(context.endpoint)
    return {name: secrets.get(*found.groups()) if found else settings[name] for name, found in references.items()}


def _failure(error: BaseException) -> Json:
    if isinstance(error, CannotStartError):
        return {"cannot_start": error.ending, "output": {"error": str(error)}}
    from headrace.runtime.tracebacks import describe

    return {"output": describe(error)}


def _shut_down() -> None:
    """What user code counts on from the interpreter's exit, without the cost of taking down every module."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    # Files that were left open: those in the task's own globals are closed, newest first, and all others flushed.
    names = vars(sys.modules["__main__"])
    for name in reversed([name for name in names if not name.startswith("__")]):
        names[name] = None
    for stream in (*(each for each in gc.get_objects() if issubclass(type(each), io.IOBase)), sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    gc.collect()
