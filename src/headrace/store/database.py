"""What every store offers: transactions, and a way to reach the other processes that use it."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from enum import StrEnum
from pathlib import Path

from sqlalchemy import Connection, select

from headrace.model.access import ADMINS, EVERYONE, PrincipalKind
from headrace.model.records import Workspace
from headrace.store import principals, tables
from headrace.store.versions import bring_up_to_date

WRITE_WAIT_SECONDS = 60


class Database(ABC):
    workspace: Workspace
    peers: "Peers"

    def __init__(self) -> None:
        self.resources = ExitStack()
        """What closes with it."""

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view, which blocks no writer."""

    @abstractmethod
    def write(self) -> AbstractContextManager[Connection]:
        """Writers take turns. It commits durably when the block ends, and changes nothing if that raises."""

    @abstractmethod
    def commit_watch(self) -> AbstractContextManager[Callable[[], bool]]:
        """Gives a cheap test of whether any process may have committed since the last such test."""

    @abstractmethod
    def copy_to(self, path: Path) -> None:
        """Into a SQLite file, as it is at one instant. Writers go on meanwhile."""

    def close(self) -> None:
        self.resources.close()


class Bell(StrEnum):
    ENGINE = "bell"
    """The inbox has a command."""
    WATCHERS = "watchers-bell"
    """A job was saved."""
    PAGES = "pages-bell"
    """The note names the topics that changed."""


class Peers(ABC):
    """The processes that use one store."""

    many_servers: bool

    @abstractmethod
    def ring(self, bell: Bell, note: str = "") -> bool:
        """Says whether a server may have heard. A ring only shortens a wait, so it or its note may be lost."""

    @abstractmethod
    def listening(self, bell: Bell, heard: Callable[[str], object]) -> AbstractContextManager[None]:
        """Calls `heard` with the note, on a thread of its own."""

    @abstractmethod
    def serving(self) -> AbstractContextManager[None]:
        """Makes this process known as a server."""

    @abstractmethod
    def is_served(self) -> bool: ...

    @abstractmethod
    def try_to_lead(self) -> "Lead | None":
        """None while another process leads."""


class Lead(ABC):
    """The right to run the engine."""

    epoch: int
    """Higher than that of every earlier leader. 0 where only its holder can end a lead."""
    database: Database
    """Its transactions fail once another process leads."""
    lost: bool

    @abstractmethod
    def confirm(self) -> None:
        """Raises unless this process still leads. For what a transaction cannot fence."""

    @abstractmethod
    def close(self) -> None: ...


def prepare(connection: Connection) -> Workspace:
    """Makes or migrates the schema."""
    bring_up_to_date(connection)
    if row := connection.execute(select(tables.workspace)).first():
        return Workspace(row.workspace_id, row.signing_key)
    made = Workspace(10**14 + secrets.randbelow(10**14), secrets.token_hex(32))
    connection.execute(
        tables.workspace.insert().values(
            workspace_id=made.workspace_id, signing_key=made.signing_key, last_job_id=0, last_run_id=0
        )
    )
    for group in (ADMINS, EVERYONE):
        principals.insert(connection, PrincipalKind.GROUP, group)
    return made
