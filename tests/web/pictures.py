"""Remakes the manual's pictures, from real runs of the example.

With a folder as its argument, it also puts every kind of page there: light, dark and at a phone's width. Each of those
is checked with axe, and for errors in the console.
"""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qs, urlsplit

from tests.support.browser import Visits, assert_accessible, chromium
from tests.support.commands import REPOSITORY
from tests.support.servers import ADMIN_TOKEN, Server

WINDOW, PHONE = {"width": 1440, "height": 760}, {"width": 390, "height": 800}


def make_runs(server):
    """A good day, a day that fails and is repaired, and one that fails. Gives the last one's address."""
    client = server.environment | {"HEADRACE_URL": server.url, "HEADRACE_TOKEN": ADMIN_TOKEN}
    server.project.headrace("deploy", "--bundle", REPOSITORY / "examples/call_records", env=client)
    (job,) = server.get("list")["jobs"]
    (silver,) = server.home.glob("workspace/**/silver.py")
    good = silver.read_text()

    def run(day):
        return server.run(job["job_id"], job_parameters={"processing_date": day})

    run("2026-03-01")
    silver.write_text(good.replace("calls.select(", "calls.where('billable').select("))
    repaired, failed = run("2026-03-02")["run_id"], run("2026-03-03")
    silver.write_text(good)
    server.post("runs/repair", run_id=repaired, rerun_all_failed_tasks=True, rerun_dependent_tasks=True)
    server.finished(repaired)
    return failed["run_page_url"]


def kind_of(page, address):
    """Addresses that differ only in ids and in the values of their query are one kind of page."""
    parts = urlsplit(address)
    path = re.sub(r"\d+", "N", parts.path)
    task = page.locator(f'[data-task]:has([href="{parts.path}"])')
    names = [*parse_qs(parts.query), *(each.get_attribute("data-task") for each in task.all())]
    # The example's tables and files are in one catalog and one schema among several.
    names += re.findall(r"=(workspace(?:\.call_records)?)$", address)
    return re.sub(r"\W+", "-", " ".join([path, *names])).strip("-") or "jobs"


def photograph_every_page(page, folder):
    waiting, seen = [("jobs", "/")], {"jobs"}
    for kind, address in waiting:
        page.set_viewport_size(WINDOW)
        if page.request.get(address).headers["content-type"].split(";")[0] != "text/html":
            continue
        page.goto(address)
        assert_accessible(page)
        for link in page.eval_on_selector_all("a[href^='/']", "links => links.map(a => a.getAttribute('href'))"):
            if (new := kind_of(page, link)) not in seen:
                seen.add(new)
                waiting.append((new, link))
        for name, scheme, size in (("light", "light", WINDOW), ("dark", "dark", WINDOW), ("phone", "light", PHONE)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(size)
            page.screenshot(path=folder / f"{kind}.{name}.png", full_page=True)


def main(folder=None):
    with TemporaryDirectory() as scratch, chromium() as browser:
        server, visit = Server(Path(scratch)), Visits(browser)
        try:
            address = make_runs(server.start())
            for scheme in ("light", "dark"):
                page = visit(server, address, color_scheme=scheme, viewport=WINDOW)
                page.screenshot(path=REPOSITORY / f"docs/pictures/run-{scheme}.png")
            if folder:
                photograph_every_page(page, Path(folder))
            visit.close()
        finally:
            server.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
