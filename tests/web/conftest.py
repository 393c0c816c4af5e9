import os

import pytest

from tests.support.browser import CHROMIUM, Visits, chromium


# For one module at a time: while Playwright runs, its thread can start no other event loop.
@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("HEADRACE_TEST_BROWSER") else pytest.skip)("Chromium is not on the path.")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """`visit(server, path)` gives a signed-in tab. The test fails if its console shows an error."""
    visits = Visits(browser)
    yield visits
    visits.close()
