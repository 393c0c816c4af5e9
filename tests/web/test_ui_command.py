import signal

import httpx
from playwright.sync_api import expect

from headrace.model.locks import is_held
from tests.support.browser import open_pages
from tests.support.servers import until


def test_runs_of_the_command_line_are_watched_and_repaired(project, visit):
    started, release = project.pipe("started"), project.pipe("release")
    waits = project.script("waits", f"open({str(started)!r}, 'w').close()\nopen({str(release)!r}).read()")
    code = "import sys\nassert sys.argv[1] == 'good'"
    checks = project.script("checks", code, "waits", arguments=["{{job.parameters.day}}"])
    project.define(waits, checks, parameters=[{"name": "day", "default": "bad"}])
    process, pages, link = open_pages(project, "--no-browser")
    assert httpx.get(f"{pages.url}/runs", trust_env=False).status_code == 401

    command = project.start("run")
    started.read_text()
    page = visit(pages, link, token=None)
    page.goto("/jobs/1/runs/1")
    expect(page.locator("#task-waits")).to_contain_text("Running")
    release.write_text("")
    expect(page.locator(".failure")).to_contain_text("AssertionError")
    project.finish(command, 1)

    page.get_by_role("button", name="Repair").click()
    page.get_by_label("day").fill("good")
    page.get_by_role("button", name="Repair run").click()
    expect(page.locator("#heading")).to_contain_text("Succeeded")
    until(lambda: not is_held(project.home / "run/engine.lock"))
    page.close()
    process.send_signal(signal.SIGINT)
    project.finish(process)


def test_it_fires_no_trigger_and_runs_the_owners_job_when_asked(own_server, visit):
    server = own_server.start()
    job_id = server.create(server.script("only"), continuous={"pause_status": "PAUSED"})
    server.stop()
    _, pages, link = open_pages(server.project, "--no-browser")
    page = visit(pages, link, token=None)
    page.goto(f"/jobs/{job_id}/triggers")
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    page.get_by_role("button", name="Run now").click()
    expect(page.locator("#heading")).to_contain_text("Succeeded")
    assert [run["trigger"] for run in server.project.json("runs")] == ["ONE_TIME"]


def test_the_browser_is_opened_without_the_token_in_its_arguments(project, visit):
    opened = project.pipe("opened")
    browser = project.scratch / "browser"
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" > "{opened}"\n')
    browser.chmod(0o700)
    project.environment["BROWSER"] = str(browser)
    _, pages, link = open_pages(project)
    argument = opened.read_text()
    assert link.rpartition("=")[2] not in argument
    page = visit(pages, argument, token=None)
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
