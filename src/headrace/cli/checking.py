"""`headrace check`."""

import os
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from headrace.analysis.bundles import check_bundle
from headrace.analysis.check import Finding
from headrace.app.settings import Settings
from headrace.cli.bundles import BundleChoice
from headrace.cli.printing import counted, print_json
from headrace.model.clock import system_clock
from headrace.model.severities import Severity


def check_jobs(settings: Settings, choice: BundleChoice, threshold: Severity, form: str) -> int:
    bundle = choice.load(settings)
    findings, gaps = check_bundle(bundle, system_clock())
    for gap in gaps:
        print(f"not checked: {gap}", file=sys.stderr)
    if form == "sarif":
        from headrace.analysis.sarif import sarif_log

        print_json(sarif_log(findings, gaps, bundle.root))
    elif form == "json":
        print_json([asdict(each) | {"message": each.message} for each in findings])
    else:
        for finding in findings:
            _print(finding, bundle.root)
        counts = Counter(each.severity for each in findings)
        found = ", ".join(counted(counts[each], each) for each in Severity if counts[each]) or "no findings"
        left_out = f" {counted(len(gaps), 'part')} could not be checked." if gaps else ""
        print(f"Checked {counted(len(bundle.job_keys), 'job')} for target {bundle.target}: {found}.{left_out}")
    return int(any(each.severity.reaches(threshold) for each in findings))


def _print(finding: Finding, root: Path) -> None:
    """With a path from the working directory, which a terminal can follow."""
    file = os.path.relpath(root / (finding.file or ""))
    print(f"{file}:{finding.line}: {finding.severity}: {finding.rule} in job {finding.job}")
    print(f"  {finding.consequence}\n  Fix: {finding.fix}\n")
