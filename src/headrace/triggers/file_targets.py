"""What the catalog says of a file arrival trigger's url. Nothing here touches the location, which may hang."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from sqlalchemy import Connection

from headrace.lakehouse import privileges
from headrace.model.access import Caller
from headrace.model.errors import InvalidParameterError
from headrace.model.home import Home
from headrace.runtime.object_stores import bucket_and_prefix, is_s3
from headrace.runtime.paths import normalised
from headrace.store import securables
from headrace.store.securables import Securable
from headrace.triggers.locations import local_folder, volume_of


def require_readable(connection: Connection, home: Home, url: str, reader: Caller) -> None:
    """It must be in a volume or an external location."""
    if volume := volume_of(url):
        if not securables.find(connection, "volume", volume):
            raise InvalidParameterError(f"The trigger watches the volume {volume}, which does not exist.")
        privileges.require(connection, reader, "READ_VOLUME", "volume", volume)
    elif location := external_location_of(connection, home, url):
        privileges.require(connection, reader, "READ_FILES", location.kind, location.full_name)
    else:
        raise InvalidParameterError(f"No external location covers {url[:200]}. An admin can create one.")


def external_location_of(connection: Connection, home: Home, url: str) -> Securable | None:
    place = _place(connection, home, url)
    for location in securables.children_of_kind(connection, "", "external_location", "", None):
        with suppress(InvalidParameterError):
            if place.is_relative_to(_place(connection, home, location.info["url"])):
                return location
    return None


def refuse_tables(connection: Connection, home: Home, url: str) -> None:
    place = _place(connection, home, url)
    if home.tables.is_relative_to(place) or place.is_relative_to(home.tables):
        raise InvalidParameterError(f"A file arrival trigger cannot watch {url[:200]}, where managed tables are kept.")
    for table in _tables_outside_the_home(connection):
        if _place(connection, home, table.info["location"]).is_relative_to(place):
            raise InvalidParameterError(
                f"A file arrival trigger cannot watch {url[:200]}, which holds the table {table.full_name}. "
                "A table update trigger can watch that."
            )


def _tables_outside_the_home(connection: Connection) -> Iterator[Securable]:
    for catalog in securables.children_of_kind(connection, "", "catalog", "", None):
        for schema in securables.children(connection, catalog.full_name):
            tables = securables.children_of_kind(connection, schema.full_name, "table", "", None)
            for table in tables:
                if table.info.get("table_type") == "EXTERNAL" or is_s3(table.info.get("location", "")):
                    yield table


def _place(connection: Connection, home: Home, location: str) -> PurePosixPath:
    """One spelling for all the ways to name a folder."""
    if is_s3(location):
        return PurePosixPath("s3:", *bucket_and_prefix(location))
    folder = PurePosixPath(normalised(str(local_folder(home, location))))
    if folder.is_relative_to(home.volumes):
        names = folder.relative_to(home.volumes).parts
        volume = securables.find(connection, "volume", ".".join(names[:3]))
        if volume and "location" in volume.info:
            return PurePosixPath(normalised(str(local_folder(home, volume.info["location"]))), *names[3:])
    return folder
