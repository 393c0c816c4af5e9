"""Proof that a task's request changed the store, committed together with the change.

The agent sends a request again if the server dies before it has answered. Only a receipt tells whether it died before
the commit or after it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from sqlalchemy import Connection, select

from headrace.store.tables import receipts

# A request is repeated within moments of a server's start, however long none ran. So they expire by count, not by age.
_KEPT = 10_000

current_ticket: ContextVar[str | None] = ContextVar("current_ticket", default=None)
"""The agent's name for the request that is being handled."""

current_epoch: ContextVar[int] = ContextVar("current_epoch", default=0)
"""The leader that the agent knew when it sent the request. It repeats the request for the next, so this one is void."""


@contextmanager
def withheld() -> Iterator[None]:
    """For writes that only pass the request on."""
    before = current_ticket.set(None)
    try:
        yield
    finally:
        current_ticket.reset(before)


@dataclass(frozen=True)
class Receipt:
    answer: int | None
    """The id of the run or repair that the request started."""


def find(connection: Connection, ticket: str) -> Receipt | None:
    row = connection.execute(select(receipts.c.answer).where(receipts.c.ticket == ticket)).first()
    return Receipt(row.answer) if row else None


def note(connection: Connection, ticket: str, answer: int | None = None) -> None:
    if find(connection, ticket) is None:
        added = receipts.insert().values(ticket=ticket, answer=answer).returning(receipts.c.number)
        newest = connection.execute(added).scalar_one()
        connection.execute(receipts.delete().where(receipts.c.number <= newest - _KEPT))
    elif answer is not None:
        connection.execute(receipts.update().where(receipts.c.ticket == ticket).values(answer=answer))
