"""Runs snippets on either engine: `evaluate.py REQUEST ANSWERS`, both JSON files. It imports nothing of Headrace's."""

import ast
import json
import sys
import tempfile
from pathlib import Path

from pyspark.sql import DataFrame, Row, SparkSession, Window, functions, types


def plain(value):
    if isinstance(value, dict):
        return sorted(([plain(key), plain(item)] for key, item in value.items()), key=repr)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return repr(bytes(value) if isinstance(value, bytearray) else value)


def described(result):
    """The order of a DataFrame's rows counts only if the snippet collects them itself."""
    if not isinstance(result, DataFrame):
        return {"value": plain(result)}
    return {"columns": [list(column) for column in result.dtypes], "rows": sorted(plain(result.collect()), key=repr)}


def run(source, names):
    *statements, last = ast.parse(source).body
    exec(compile(ast.Module(statements, []), "snippet", "exec"), names)
    return eval(compile(ast.Expression(last.value), "snippet", "eval"), names)


def answers(spark, setup, sources):
    shared = {"spark": spark, "F": functions, "T": types, "Window": Window, "Row": Row}
    exec(setup, shared)
    for source in sources:
        before = spark.conf.getAll if "conf.set" in source else None
        with tempfile.TemporaryDirectory() as folder:
            try:
                yield described(run(source, shared | {"folder": Path(folder)}))
            except Exception as error:
                yield {"error": f"{type(error).__name__}: {error}"[:300]}
        if before is not None:
            for key, _ in spark.conf.getAll.items() - before.items():
                spark.conf.set(key, before[key]) if key in before else spark.conf.unset(key)


if __name__ == "__main__":
    request = json.loads(Path(sys.argv[1]).read_text())
    builder = SparkSession.builder
    for key, value in request["settings"].items():
        builder = builder.config(key, value)
    found = list(answers(builder.getOrCreate(), request["setup"], request["sources"]))
    Path(sys.argv[2]).write_text(json.dumps(found))
