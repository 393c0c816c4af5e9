"""`headrace backup`."""

import signal
import sys
from contextlib import closing
from pathlib import Path

from headrace.app.backup import back_up
from headrace.app.settings import Settings
from headrace.lakehouse.copying import tables_in_s3
from headrace.model.errors import InvalidParameterError
from headrace.model.home import Home
from headrace.store.sqlite import SqliteDatabase


def take_backup(settings: Settings, destination: Path) -> None:
    if settings.url:
        raise InvalidParameterError("A backup is taken on the server's machine. Unset HEADRACE_URL, or give --home.")
    # As for Ctrl-C, so that the unfinished copy is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    backup = back_up(Home(settings.home), settings.database, destination)
    for name in backup.left_out:
        print(f"warning: The {name} was dropped meanwhile, and is not in the backup.", file=sys.stderr)
    with closing(SqliteDatabase(Home(backup.folder).database)) as copied:
        for name in tables_in_s3(copied):
            print(f"warning: The files of the table {name} are in S3, and are not in the backup.", file=sys.stderr)
    if backup.in_s3:
        count, example = len(backup.in_s3), backup.in_s3[0]
        print(f"warning: Tables in S3 are not copied. There are {count}, such as {example}.", file=sys.stderr)
    print(f"Backed up {settings.home} to {backup.folder}")
