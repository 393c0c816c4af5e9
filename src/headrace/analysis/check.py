"""The table of checks, and the findings that are left after silencing."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from headrace.analysis import graph_checks, timing_checks, value_checks
from headrace.analysis.code.facts import Fact
from headrace.analysis.subject import Hazard, Subject
from headrace.model.json import FieldPath
from headrace.model.severities import Severity

TAG = "headrace.ignore"
_COMMENT = re.compile(r"(?:#|--) *headrace: *ignore\[([^\]]*)\]")
# What may stand before a comment that has a line to itself, also in a magic cell or in Jupyter's JSON.
_MARGIN = re.compile(r'\s*("|(#|--) MAGIC)?\s*')

Place: TypeAlias = Callable[[FieldPath], tuple[str, int, str]]
"""For a field of the job: the file in which it is written, the line, and the file's text."""


class Rule(NamedTuple):
    severity: Severity
    find: Callable[[Subject], Iterator[Hazard]]
    summary: str


RULES = {
    "masked-failure": Rule(Severity.ERROR, graph_checks.masked_failure, "A task can fail, and the run still succeed."),
    "never-runs": Rule(Severity.ERROR, graph_checks.never_runs, "A task can never run."),
    "non-idempotent-retry": Rule(Severity.ERROR, timing_checks.non_idempotent_retry, "A retry appends rows again."),
    "unknown-reference": Rule(Severity.ERROR, value_checks.unknown_reference, "A reference is not resolved."),
    "missing-widget": Rule(Severity.WARNING, value_checks.missing_widget, "Nothing supplies a widget or parameter."),
    "no-failure-notification": Rule(
        Severity.WARNING, graph_checks.no_failure_notification, "A triggered job's failure tells nobody."
    ),
    "worst-case-overlap": Rule(Severity.WARNING, timing_checks.worst_case_overlap, "A run can outlast its period."),
    "dst-skip": Rule(Severity.WARNING, timing_checks.dst_skip, "A schedule loses a fire to daylight saving."),
    "string-comparison": Rule(Severity.WARNING, value_checks.string_comparison, "A number is compared as text."),
    "unlimited-retries": Rule(Severity.WARNING, timing_checks.unlimited_retries, "A task is retried for ever."),
    "timeout-not-retried": Rule(Severity.NOTE, timing_checks.timeout_not_retried, "Retries do not cover a timeout."),
}


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    job: str
    task: str | None
    file: str | None
    """None for the settings of a stored job."""
    line: int | None
    consequence: str
    fix: str

    @property
    def message(self) -> str:
        return f"{self.consequence} {self.fix}"


def check_job(name: str, job: Subject, place: Place | None = None) -> list[Finding]:
    """The gravest first. What could not be checked is added to the subject's gaps."""
    silenced = _names(str(job.plan.settings.get("tags", {}).get(TAG, "")))
    job.gaps += [f"The tag {TAG} names '{each}', which is not a rule." for each in sorted(silenced - RULES.keys())]
    findings = []
    for rule_name, rule in RULES.items():
        for hazard in rule.find(job) if rule_name not in silenced else ():
            file, lines, text = _where(hazard, job, place)
            if not any(rule_name in _silenced_at(text, line) for line in lines):
                line = lines[0] if lines else None
                findings.append(
                    Finding(rule_name, rule.severity, name, hazard.task, file, line, hazard.consequence, hazard.fix)
                )
    return list(dict.fromkeys(findings))


def _where(hazard: Hazard, job: Subject, place: Place | None) -> tuple[str | None, tuple[int, ...], str]:
    """In code, a comment may also be at the statement's start: a line that ends in a backslash can hold none."""
    if isinstance(at := hazard.at, Fact):
        return at.file, (at.line, at.statement_line), job.reader.texts[at.file]
    if place is None:
        return None, (), ""
    file, line, text = place(at)
    return file, (line,), text


def _silenced_at(text: str, line: int) -> set[str]:
    if "headrace:" not in text:
        return set()
    above, own = ["", *text.split("\n"), "", ""][line - 1 : line + 1] or ("", "")
    comments = list(_COMMENT.finditer(own))
    comments += [each for each in _COMMENT.finditer(above) if _MARGIN.fullmatch(above, 0, each.start())]
    return {name for each in comments for name in _names(each[1])}


def _names(text: str) -> set[str]:
    return set(text.replace(",", " ").split())
