"""The volume and the local folder that a location names."""

from pathlib import Path

from headrace.lakehouse.names import full_name
from headrace.model.errors import InvalidParameterError
from headrace.model.home import Home
from headrace.runtime.paths import Paths, normalised


def volume_of(location: str) -> str | None:
    """The full name of the volume that it is in, if any."""
    parts = normalised(location.removeprefix("dbfs:")).split("/")
    in_volume = location.startswith(("/", "dbfs:")) and parts[1] == "Volumes"
    return full_name("volume", *parts[2:5]) if in_volume else None


def local_folder(home: Home, location: str) -> Path:
    """Of a volume path, a `file:` URL or any other path that Spark takes. It does not touch the disk."""
    if volume := volume_of(location):
        inside = normalised(location.removeprefix("dbfs:")).split("/")[5:]
        return home.volumes.joinpath(*volume.split("."), *inside)
    folder = Path(Paths(home, mounted=False).storage(location))
    if not folder.is_absolute():
        raise InvalidParameterError(f"Headrace cannot watch {location[:200]}. It supports volumes, file: and s3://.")
    return folder
