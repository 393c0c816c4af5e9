"""Findings as a SARIF 2.1.0 log."""

import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from headrace.analysis.check import RULES, Finding
from headrace.bundle.git import find_repository
from headrace.model.json import Json

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def sarif_log(findings: Sequence[Finding], gaps: Sequence[str], bundle_root: Path) -> Json:
    """Paths start at the repository's root, where code scanning looks for them, or else at the bundle's."""
    base = find_repository(bundle_root) or bundle_root
    rules = [
        {"id": name, "shortDescription": _text(rule.summary), "defaultConfiguration": {"level": rule.severity}}
        for name, rule in RULES.items()
    ]
    notices = [{"level": "warning", "message": _text(gap)} for gap in gaps]
    run = {
        "tool": {"driver": {"name": "Headrace", "version": version("headrace"), "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notices}],
        "results": [_result(each, os.path.relpath(bundle_root / (each.file or ""), base)) for each in findings],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(finding: Finding, file: str) -> Json:
    location = {
        "physicalLocation": {"artifactLocation": {"uri": quote(file)}, "region": {"startLine": finding.line}},
        "logicalLocations": [{"fullyQualifiedName": ".".join(filter(None, (finding.job, finding.task)))}],
    }
    message = _text(f"Job {finding.job}: {finding.message}")
    return {"ruleId": finding.rule, "level": finding.severity, "message": message, "locations": [location]}


def _text(text: str) -> Json:
    """In SARIF, a single brace starts a placeholder."""
    return {"text": text.replace("{", "{{").replace("}", "}}")}
