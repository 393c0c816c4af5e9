"""SQL cells, SQL files, saved queries and statements."""

from collections.abc import Mapping
from typing import Any, Literal

from pyspark.sql import DataFrame

from headrace.model import limits
from headrace.runtime import spark
from headrace.runtime.spark import statements, syntax
from headrace.runtime.spark.markers import bind, substitute, with_arguments, with_values
from headrace.runtime.spark.results import execute, frozen


def run_script(
    text: str, parameters: Mapping[str, Any], *, markers: Literal["notebook", "file", "statement"]
) -> DataFrame | None:
    """The last statement's result. For a file it is the last query's, if there is one: that is the task's output.

    An error has the attribute `sql_line`: where in `text` its statement starts.
    """
    script = list(syntax.split(text))
    last = len(script) - 1
    queries = [index for index, (_, statement) in enumerate(script) if statements.is_query(statement)]
    wanted = queries[-1] if queries and markers == "file" else last
    result = None
    for index, (line, statement) in enumerate(script):
        try:
            session = spark.session()
            statement = substitute(session, statement, parameters if markers == "notebook" else {})
            written = statement
            statement = with_arguments(statement, parameters) if markers == "notebook" else statement
            if cluster := spark.remote():
                if (statement := with_values(session, statement, parameters, braces=markers == "file")) != written:
                    cluster.require_usual_strings()
                frame = cluster.sql(statement)
            else:
                statement = bind(session, statement, parameters, braces=markers == "file")
                frame = statements.run(session, statement)
            if index == wanted:
                # Later statements may change what it reads.
                result = frame if index == last else frozen(frame, limits.SQL_OUTPUT_ROWS + 1)
                vars(result)["sql_line"] = line
            elif statements.is_query(statement):
                execute(frame)
        except Exception as error:
            vars(error)["sql_line"] = line
            raise
    return result
