"""The life of a task's process, from the fork to its exit."""

import atexit
import gc
import io
import os
import sys
import threading
from contextlib import suppress

from headrace.model.clock import system_clock
from headrace.model.home import Home
from headrace.model.work import Launch, Program
from headrace.runtime import journal, script, spark
from headrace.runtime.context import CodeNotFoundError, TaskContext
from headrace.runtime.dbutils.notebook import NotebookExit
from headrace.runtime.endpoint import Endpoint
from headrace.runtime.fork_protocol import Warmth
from headrace.runtime.paths import Paths


def warm_up(warmth: Warmth, home: Home) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # By the line, so that a task that is killed has shown how far it got.
            stream.reconfigure(line_buffering=True, errors="backslashreplace")
    if warmth is not Warmth.BARE:
        from headrace.runtime.notebook import runner

        runner.preload(home)
    if warmth is Warmth.SPARK:
        spark.preload()


def run(paths: Paths, journal_descriptor: int, log_descriptor: int) -> int:
    """Gives the exit code."""
    os.set_inheritable(journal_descriptor, False)
    os.dup2(log_descriptor, 1)
    os.dup2(log_descriptor, 2)
    os.close(log_descriptor)
    first = next(journal.entries(journal_descriptor))
    endpoint = Endpoint(first["port"], first["token"])
    context = TaskContext(Launch(**first["launch"]), paths, endpoint, journal_descriptor, first.get("marker", ""))
    pid = os.getpid()
    context.report(pid=pid, code_start_time=system_clock())
    report: dict[str, object] = {"completed": True}
    try:
        _prepare(context)
        _run_program(context)
    except NotebookExit:
        pass
    except CodeNotFoundError as error:
        report = {"not_found": True, "output": {"error": str(error)}}
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code not in (0, None):
            from headrace.runtime.tracebacks import describe

            report = {"output": describe(error)}
    # A process that the user's code forked can fall through to here too.
    if os.getpid() == pid:
        context.report(**report, used_spark=spark.was_started())
    _shut_down()
    return 0 if "completed" in report else 1


def _prepare(context: TaskContext) -> None:
    os.environ.update(context.launch.environment)
    os.environ.update(DATABRICKS_HOST=context.endpoint.url, DATABRICKS_TOKEN=context.endpoint.token)
    # Python reseeds its own generator after a fork. NumPy does not, and every task would draw the same numbers.
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    spark.install(context.paths, context.endpoint, context.launch.spark_conf)


def _run_program(context: TaskContext) -> None:
    if context.launch.program == Program.SCRIPT:
        script.run(context)
    elif context.launch.program == Program.NOTEBOOK:
        from headrace.runtime.notebook import runner

        runner.run(context)
    else:
        from headrace.runtime import sql_task

        sql_task.run(context)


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
