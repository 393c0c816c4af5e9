"""A newcomer's first job, from an empty home to a repaired run, by clicks and typing alone."""

import re

from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.commands import notebook
from tests.support.editor import add_task, go_to, upload
from tests.support.receivers import SmtpReceiver

VOLUME = "/Volumes/main/default/landing/"
LOAD = notebook(
    'day = dbutils.widgets.get("processing_date")',
    f'print(open("{VOLUME}orders-" + day + ".csv").read())',
)


def click(scope, name, role="button"):
    scope.get_by_role(role, name=name, exact=True).click()


def make_volume(page):
    click(page, "Catalog", "link")
    click(page, "main", "link")
    click(page, "default", "link")
    click(page, "New volume")
    page.get_by_label("Name", exact=True).fill("landing")
    click(page, "Create")
    expect(page.get_by_text("No files yet")).to_be_visible()


def drop_file(page, name):
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Upload files").click()
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": b"id\n1\n"})
    expect(page.get_by_role("link", name=name)).to_be_visible()


def build_job(page):
    click(page, "Create job", "link")
    page.get_by_label("Job name").fill("Orders")
    add_task(page, "load", "Notebook")
    upload(page, "load.py", LOAD)
    expect(page.get_by_label("Notebook", exact=True)).to_have_value(re.compile("/load$"))
    page.get_by_label("Retries", exact=True).fill("1")
    page.get_by_label("Timeout in seconds").fill("600")
    add_task(page, "report", "SQL file")
    upload(page, "report.sql", "SELECT concat('Report of ', :processing_date) AS title")
    expect(page.get_by_label("SQL file", exact=True)).to_have_value(re.compile("/report.sql$"))
    expect(page.get_by_role("group", name="Depends on").get_by_label("load")).to_be_checked()

    go_to(page, "Parameters")
    click(page, "Add parameter")
    page.keyboard.type("processing_date")
    page.get_by_label("Default of parameter 1").press_sequentially("{{trigger.time")
    click(page, "job.trigger.time.iso_date", "option")

    go_to(page, "Triggers")
    click(page, "File arrival")
    page.get_by_label("Folder to watch").fill(VOLUME)
    click(page, "Schedule")
    page.get_by_label("Repeat").select_option("Every day")
    page.get_by_label("At", exact=True).fill("02:30")
    page.get_by_label("Time zone").fill("Europe/Prague")
    expect(page.get_by_text(re.compile(r"02:30.*\(Europe/Prague\)"))).to_be_visible()

    go_to(page, "Notifications")
    page.get_by_label("Mail on failure").fill("oncall@example.com")
    click(page, "Create job")
    expect(page.get_by_role("heading", name="Orders")).to_be_visible()


def test_a_job_is_built_triggered_by_a_file_and_repaired(own_server, visit):
    with SmtpReceiver() as mailbox:
        server = own_server.start(HEADRACE_TRIGGER_POLL_SECONDS="0.2", **mailbox.environment)
        page, volume = visit(server), visit(server)
        make_volume(volume)
        build_job(page)
        job_id = page.url.rpartition("/")[2]

        # A file that is there before the trigger has first looked is not an arrival.
        click(page, "Triggers", "link")
        expect(page.get_by_text("0 files.")).to_be_visible()
        click(page.get_by_role("main"), "Runs", "link")
        drop_file(volume, "orders-2024-01-31.csv")
        page.get_by_role("link", name=re.compile(r"^Run \d+")).click()
        expect(page.get_by_role("heading", name="load failed after 2 attempts")).to_be_visible()
        expect(page.get_by_text(re.compile(r"FileNotFoundError.*orders-\d{4}-\d\d-\d\d\.csv")).first).to_be_visible()
        assert_accessible(page)
        assert "Orders" in mailbox.next().message["Subject"]

    click(page, "Repair")
    page.get_by_label("processing_date").fill("2024-01-31")
    click(page.get_by_role("dialog"), "Repair run")
    expect(page.get_by_role("link", name=re.compile("Repair 1.*Succeeded"))).to_be_visible()
    page.get_by_role("group", name="Task graph").get_by_role("link", name=re.compile("^report")).click()
    expect(page.get_by_role("cell", name="Report of 2024-01-31")).to_be_visible()

    settings = server.get("get", job_id=job_id)["settings"]
    assert settings["parameters"] == [{"name": "processing_date", "default": "{{job.trigger.time.iso_date}}"}]
    assert settings["triggers"][1]["schedule"] == {
        "quartz_cron_expression": "0 30 2 * * ?",
        "timezone_id": "Europe/Prague",
    }
    assert (settings["tasks"][0]["max_retries"], settings["tasks"][0]["timeout_seconds"]) == (1, 600)
