"""Each file in `snippets` runs on Apache Spark and in a task. `pytest tests/differential -k NAME` runs one file.

A file defines `SNIPPETS`, a dict of names and Python sources whose last expression is the result, and may define:
- `SETUP`, a source that runs first. Sources see `spark`, `F`, `T`, `Window`, `Row`, and snippets an empty `folder`;
- `RAISES`, the names of snippets that fail only here;
- `LISTED`, the names of snippets with another result here, each with words of its entry in docs/differences.md.
"""

import json
import runpy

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
        return "equal" if "error" in theirs else "raises"
    return "equal" if ours == theirs else "listed"


@pytest.mark.parametrize("file", sorted((jvm.HERE / "snippets").glob("*.py")), ids=lambda file: file.stem)
def test_a_snippet_gives_what_spark_gives_or_is_declared(project, file):
    module = runpy.run_path(file)
    setup, snippets, listed = module.get("SETUP", ""), module["SNIPPETS"], module.get("LISTED", {})
    declared = dict.fromkeys(module.get("RAISES", ()), "raises") | dict.fromkeys(listed, "listed")
    page = " ".join((REPOSITORY / "docs/differences.md").read_text().split())
    assert declared.keys() <= snippets.keys()
    assert [words for words in listed.values() if words not in page] == []

    sources = list(snippets.values())
    results = zip(snippets, headrace_answers(project, setup, sources), jvm.answers(setup, sources), strict=True)
    surprises = [
        f"{name}: should be {declared.get(name, 'equal')}\n  here:  {ours}\n  Spark: {theirs}"
        for name, ours, theirs in results
        if outcome(ours, theirs) != declared.get(name, "equal")
    ]
    if surprises:
        pytest.fail("\n".join(surprises), pytrace=False)
