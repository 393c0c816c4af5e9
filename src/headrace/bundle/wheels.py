"""What a wheel's name says, and a copy of it with a version that follows its content."""

import base64
import csv
import hashlib
import io
import re
from pathlib import Path
from zipfile import ZipFile

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

_VERSION_FIELD = re.compile(rb"(?m)^Version:[^\r\n]*")


def release_of(file: Path) -> tuple[str, Version] | None:
    """None for a file that is not named as a wheel is."""
    try:
        return parse_wheel_filename(file.name)[:2]
    except InvalidWheelFilename:
        return None


def with_dynamic_version(wheel: Path, folder: Path) -> Path:
    """Unlike a time, a digest leaves the task's environment cached while the wheel stays the same."""
    name, old, tags = wheel.name.split("-", 2)
    with ZipFile(wheel) as source:
        members = [(member, source.read(member)) for member in source.infolist() if not member.is_dir()]
    digest = hashlib.sha256(repr([(member.filename, _digest(data)) for member, data in members]).encode())
    new = f"{Version(old).public}+{int(digest.hexdigest()[:15], 16)}"
    own_folder = re.compile(rf"^([^/-]+)-{re.escape(old)}(?=\.(dist-info|data)/)")
    copy, record, rows = folder / f"{name}-{new}-{tags}", None, []
    with ZipFile(copy, "w") as target:
        for member, data in members:
            member.filename = own_folder.sub(rf"\1-{new}", member.filename)
            top, _, rest = member.filename.partition("/")
            if top.endswith(".dist-info") and rest == "RECORD":
                record = member
                continue
            if top.endswith(".dist-info") and rest == "METADATA":
                data = _VERSION_FIELD.sub(f"Version: {new}".encode(), data, count=1)
            target.writestr(member, data)
            rows.append((member.filename, f"sha256={_digest(data)}", str(len(data))))
        if record is None:
            raise ValueError("it has no RECORD")
        listing = io.StringIO()
        csv.writer(listing, lineterminator="\n").writerows([*rows, (record.filename, "", "")])
        target.writestr(record, listing.getvalue())
    return copy


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
