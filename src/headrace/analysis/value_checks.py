"""The checks of parameters, references and widgets."""

import re
from collections.abc import Iterator

from headrace.analysis.code.facts import ANY, Does, Fact
from headrace.analysis.subject import Hazard, Subject
from headrace.model.json import FieldPath, Json
from headrace.model.plan import CONDITION, DBT, NOTEBOOK, SCRIPT, SQL, TaskPlan, reachable
from headrace.model.triggers import Kind
from headrace.rules import condition
from headrace.rules.reference_checks import REFERRING_FIELDS, strings_in
from headrace.rules.reference_values import UnresolvedError
from headrace.rules.references import references_in, substitute

_LOOKS_LIKE_A_REFERENCE = re.compile(r"\{\{ *[A-Za-z_][^{}\n]{0,200}\}\}|\$\{[A-Za-z_][\w.-]{0,200}\}")
_PLAIN_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]*")
# Their values come from people or from code. Any other number is the engine's, and is written plainly.
_FREE_TEXT = ("job.parameters.", "tasks.<task>.values.", "tasks.<task>.output.", "input")
_KNOWN_EARLY = ("tasks.<task>.run_id", "tasks.<task>.execution_count", "tasks.<task>.notebook_path")


def string_comparison(job: Subject) -> Iterator[Hazard]:
    for task in job.tasks:
        if task.kind == CONDITION and task.body["op"] in ("EQUAL_TO", "NOT_EQUAL"):
            left, right = task.body.get("left", ""), task.body.get("right", "")
            if number := next((one for one, other in ((right, left), (left, right)) if _may_differ(one, other)), None):
                yield Hazard(
                    job.at(task.key, CONDITION, "op"),
                    task.key,
                    f"{task.body['op']} compares text, so {task.key} takes the wrong branch if the number {number} "
                    f"is written in another way: 1.0, 01 and 1 all differ.",
                    "Use GREATER_THAN, LESS_THAN or their OR_EQUAL forms, which compare numbers.",
                )


def unknown_reference(job: Subject) -> Iterator[Hazard]:
    for index, parameter in enumerate(job.plan.settings.get("parameters", ())):
        yield from _left_as_text(job, None, ("parameters", index, "default"), parameter["default"])
    for path, trigger in job.triggers(*Kind):
        for place, text in strings_in(_overrides(trigger.entry), (*path[:-1], "overrides", "job_parameters")):
            yield from _left_as_text(job, None, place, text)
    for task in job.tasks:
        for name in REFERRING_FIELDS.get(task.kind, ()):
            for path, text in strings_in(task.body.get(name), job.at(task.key, task.kind, name)):
                # dbt has templates and a shell of its own.
                yield from _left_as_text(job, task.key, path, text) if task.kind != DBT else ()
                for each in references_in(text):
                    if each.namespace == "tasks" and each.form not in _KNOWN_EARLY:
                        yield from _not_upstream(job, task, path, each.names[0])
        for fact in job.code[task.key].that(Does.READ_TASK_VALUE):
            yield from _not_upstream(job, task, fact, fact.name) if fact.name not in (ANY, "", task.key) else ()
        for fact in _unsupplied(job, task, Does.SUBSTITUTE):
            consequence = f"Nothing gives {task.key} a value for ${{{fact.name}}}, so it stays in the SQL as it is."
            in_file = f"In a SQL file, write the parameter as :{fact.name}."
            yield Hazard(fact, task.key, consequence, in_file if task.kind == SQL else _how_to_supply(task, fact.name))


def missing_widget(job: Subject) -> Iterator[Hazard]:
    for task in job.tasks:
        for fact in _unsupplied(job, task, Does.READ_WIDGET) if task.kind != SCRIPT else ():
            consequence = f"Nothing gives {task.key} '{fact.name}', so it fails here unless the run is started with it."
            yield Hazard(fact, task.key, consequence, _how_to_supply(task, fact.name))


def _may_differ(number: str, other: str) -> bool:
    """Whether `other` can be the same number in another spelling."""
    references = list(references_in(other))
    try:
        sides = (number, number if references else other)
        is_equal = all(condition.branch("LESS_THAN", *pair) == "false" for pair in (sides, sides[::-1]))
    except UnresolvedError:
        return False
    if not references:
        return is_equal and number != other
    is_free = any((each.form or "").startswith(_FREE_TEXT) for each in references)
    return is_free or (len(references) == 1 and not _PLAIN_WHOLE_NUMBER.fullmatch(number))


def _left_as_text(job: Subject, key: str | None, path: FieldPath, text: str) -> Iterator[Hazard]:
    for written in dict.fromkeys(_LOOKS_LIKE_A_REFERENCE.findall(substitute(text, lambda _: ""))):
        name = written.strip("${} ").rpartition(".")[2]
        if written.strip("{ ").startswith("secrets/"):
            fix = "Read the secret in the code, with dbutils.secrets.get."
        elif key and name in job.plan.defaults:
            fix = f"Write {{{{job.parameters.{name}}}}}."
        else:
            fix = "Use one that exists, such as {{job.parameters.NAME}} or {{job.start_time.iso_date}}."
        yield Hazard(path, key, f"{written} is not a reference, so it arrives as that very text, with no error.", fix)


def _not_upstream(job: Subject, task: TaskPlan, at: FieldPath | Fact, source: str) -> Iterator[Hazard]:
    plan = job.plan
    if source not in job.paths:
        consequence = f"{task.key} reads a value of '{source}', and the job has no such task."
        yield Hazard(at, task.key, consequence, "Name the task that sets the value.")
        return
    reader, writer = plan.outer_key(task.key), plan.outer_key(source)
    if writer not in plan.parents[reader] and writer not in reachable(plan.parents[reader], plan.parents):
        consequence = f"{task.key} reads from {source}, which is not upstream of it, so the value may not be there yet."
        fix = f"Add {writer} to the depends_on of {reader}."
        is_possible = reader not in reachable([writer], plan.parents)
        yield Hazard(at, task.key, consequence, fix if is_possible else "Read from a task that ends before it starts.")


def _unsupplied(job: Subject, task: TaskPlan, does: Does) -> list[Fact]:
    """The first use of each name."""
    code = job.code[task.key]
    if not (uses := code.that(does)):
        return []
    supplied = {*job.plan.defaults, *job.passed_in, *task.body.get(_parameter_field(task), ())}
    supplied.update(name for _, trigger in job.triggers(*Kind) for name in _overrides(trigger.entry))
    if does is Does.SUBSTITUTE and task.kind == SQL:
        supplied.clear()
    supplied.update(fact.name for fact in code.that(Does.DECLARE_WIDGET))
    first = {fact.name: fact for fact in reversed(uses) if fact.name not in (ANY, "") and fact.name not in supplied}
    return [] if ANY in supplied else list(first.values())


def _overrides(entry: Json) -> Json:
    return dict(entry.get("overrides", {}).get("job_parameters", {}))


def _parameter_field(task: TaskPlan) -> str:
    return "base_parameters" if task.kind == NOTEBOOK else "parameters"


def _how_to_supply(task: TaskPlan, name: str) -> str:
    in_code = ", or declare the widget with a default" if task.kind == NOTEBOOK else ""
    return f"Add {name} to the job's parameters or the task's {_parameter_field(task)}{in_code}."
