"""`headrace ui`."""

import webbrowser
from contextlib import ExitStack
from html import escape
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Thread

from headrace.app.settings import Settings
from headrace.app.viewer import view
from headrace.model.home import Home


def show_pages(settings: Settings, port: int, *, in_browser: bool) -> None:
    if settings.url:
        print(f"The server in HEADRACE_URL has its own pages: {settings.url}\nFor a home's pages, give --home.")
        if in_browser:
            webbrowser.open(settings.url)
        return
    with ExitStack() as cleanup:

        def announce(link: str) -> None:
            print(f"The pages of {settings.home} are at\n  {link}\nCtrl-C closes them.", flush=True)
            if in_browser:
                # Through a private file, because every user of the machine can read a browser's arguments.
                file = cleanup.enter_context(NamedTemporaryFile("w", suffix=".html", dir=Home(settings.home).run))
                print(f'<meta http-equiv="refresh" content="0; url={escape(link)}">', file=file, flush=True)
                # Some browsers are waited for, and this one needs the pages to answer.
                Thread(target=webbrowser.open, args=[Path(file.name).as_uri()], daemon=True).start()

        view(settings, port, announce)
