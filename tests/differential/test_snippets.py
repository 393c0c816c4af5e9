"""Each file in `snippets` runs on Apache Spark and in a task. `pytest tests/differential -k NAME` runs one file.

A file defines `SNIPPETS`, a dict of names and Python sources whose last expression is the result, and may define:
- `SETUP`, a source that runs first. Sources see `spark`, `F`, `T`, `Window`, `Row`, and snippets an empty `folder`;
- `REJECTED`, the names of snippets that fail on both. Otherwise one with a typing error would pass;
- `RAISES`, the names of snippets that fail only here;
- `LISTED`, the names of snippets with another result here, each with words of its entry in docs/differences.md.
"""

import json
import runpy
from collections import Counter

import pytest

from tests.differential import jvm
from tests.support.commands import REPOSITORY


def headrace_answers(project, setup, sources):
    request, answers = project.scratch / "request", project.scratch / "answers"
    request.write_text(json.dumps({"settings": {}, "setup": setup, "sources": sources}))
    project.environment["TZ"] = "UTC"
    project.define(project.script("evaluate", jvm.EVALUATE.read_text(), arguments=[str(request), str(answers)]))
    project.run()
    return json.loads(answers.read_text())


def outcome(ours, theirs):
    if "error" in ours:
        return "rejected" if "error" in theirs else "raises"
    return "equal" if ours == theirs else "listed"


def compared(project, setup, snippets):
    """For each name, the outcome and both answers."""
    sources = list(snippets.values())
    results = zip(snippets, headrace_answers(project, setup, sources), jvm.answers(setup, sources), strict=True)
    return {name: (outcome(ours, theirs), ours, theirs) for name, ours, theirs in results}


@pytest.mark.parametrize("file", sorted((jvm.HERE / "snippets").glob("*.py")), ids=lambda file: file.stem)
def test_a_snippet_gives_what_spark_gives_or_is_declared(project, file, capsys):
    module = runpy.run_path(file)
    snippets = module["SNIPPETS"]
    declared = {name: kind for kind in ("rejected", "raises", "listed") for name in module.get(kind.upper(), ())}
    page = " ".join((REPOSITORY / "docs/differences.md").read_text().split())
    assert declared.keys() <= snippets.keys()
    assert [words for words in module.get("LISTED", {}).values() if words not in page] == []

    results = compared(project, module.get("SETUP", ""), snippets)
    with capsys.disabled():
        print(f"\n{file.stem}: {len(results)} snippets, {dict(Counter(found for found, _, _ in results.values()))}")
    surprises = [
        f"{name}: {found}, and should be {declared.get(name, 'equal')}\n  here:  {ours}\n  Spark: {theirs}"
        for name, (found, ours, theirs) in results.items()
        if found != declared.get(name, "equal")
    ]
    if surprises:
        pytest.fail("\n".join(surprises), pytrace=False)


def test_each_kind_of_difference_is_noticed(project):
    cases = {
        "value": ("1.5 AS a", "1.6 AS a", "listed"),
        "type": ("1 AS a", "1L AS a", "listed"),
        "name": ("1 AS a", "1 AS b", "listed"),
        "null": ("string(NULL) AS a", "'None' AS a", "listed"),
        "repeated row": ("explode(array(1, 1)) AS a", "1 AS a", "listed"),
        "order in an array": ("array(1, 2) AS a", "array(2, 1) AS a", "listed"),
        "missing error": ("1 AS a", "absent", "listed"),
        "error": ("absent", "1 AS a", "raises"),
        "two errors": ("absent", "absent", "rejected"),
        "order of rows": ("explode(array(1, 2)) AS a", "explode(array(2, 1)) AS a", "equal"),
    }
    setup = "import sys; is_here = 'headrace' in sys.modules"
    snippets = {
        name: f"spark.sql('SELECT ' + ({here!r} if is_here else {there!r}))" for name, (here, there, _) in cases.items()
    }
    results = compared(project, setup, snippets)
    assert {name: result[0] for name, result in results.items()} == {name: case[2] for name, case in cases.items()}
