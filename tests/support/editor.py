"""What a person does in the job editor."""


def go_to(page, section):
    page.get_by_role("navigation", name="Parts of the job").get_by_role("link", name=section).click()


def add_task(page, name, kind):
    page.get_by_role("button", name="Add task", exact=True).click()
    page.get_by_label("Task name").fill(name)
    page.get_by_label("Type", exact=True).select_option(kind)


def upload(page, name, text):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload").click()
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})
