"""The `headrace` fixture. pytest loads this in every project, so it imports the rest only when a test asks for it."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from headrace.testing import Workspace

_WORKSPACE = pytest.StashKey["Workspace"]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "headrace(bundle, target, variables, now): sets up the `headrace` fixture")


@pytest.fixture
def headrace(request: pytest.FixtureRequest) -> Iterator["Workspace"]:
    """A throw-away workspace with the bundle in or above the test's folder, and a clock that the test moves."""
    from headrace.testing import Workspace

    markers = reversed(list(request.node.iter_markers("headrace")))
    options: dict[str, Any] = {}
    for marker in markers:
        if marker.args:
            pytest.fail("The marker `headrace` takes only keywords: bundle, target, variables and now.", pytrace=False)
        options |= marker.kwargs
    folder = request.path.parent / options.pop("bundle") if "bundle" in options else _bundle_above(request.path)
    with Workspace(folder, **options) as workspace:
        request.node.stash[_WORKSPACE] = workspace
        yield workspace


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "call" and report.failed and _WORKSPACE in item.stash:
        report.sections.append(("Headrace runs", str(item.stash[_WORKSPACE])))
    return report


def _bundle_above(test_file: Path) -> Path:
    from headrace.bundle.sources import ROOT_FILES

    for folder in test_file.parents:
        if any((folder / name).is_file() for name in ROOT_FILES):
            return folder
    advice = 'Name its folder with @pytest.mark.headrace(bundle="…").'
    pytest.fail(f"There is no databricks.yml in or above {test_file.parent}. {advice}", pytrace=False)
