"""`headrace migrate`."""

from pathlib import Path

from headrace.app.migrating import migrate
from headrace.app.settings import Settings, database_url
from headrace.model.errors import InvalidParameterError
from headrace.model.home import Home


def migrate_home(settings: Settings, to: str | None, shared: Path | None) -> None:
    if settings.url:
        raise InvalidParameterError("A home is migrated on its own machine. Unset HEADRACE_URL, or give --home.")
    if to is None and shared is None:
        raise InvalidParameterError("Give --to URL, --shared FOLDER or both.")
    try:
        url = None if to is None else database_url(to)
    except ValueError as error:
        raise InvalidParameterError(f"--to: {error}.") from None
    for step in migrate(Home(settings.home), url, shared and shared.expanduser().resolve()):
        print(step, flush=True)
