"""Commands from processes that do not host the engine. A reply commits with the changes that its command made."""

from sqlalchemy import Connection, select

from headrace.model.json import Json
from headrace.store.tables import inbox

_UNANSWERED = select(inbox.c.ticket, inbox.c.command).where(inbox.c.reply.is_(None)).order_by(inbox.c.posted_time)


def post(connection: Connection, ticket: str, command: Json, now: int) -> None:
    """Once, however often it is posted."""
    if connection.scalar(select(inbox.c.ticket).where(inbox.c.ticket == ticket)) is None:
        connection.execute(inbox.insert().values(ticket=ticket, posted_time=now, command=command))


def unanswered(connection: Connection) -> list[tuple[str, Json]]:
    return [(row.ticket, row.command) for row in connection.execute(_UNANSWERED)]


def answer(connection: Connection, ticket: str, reply: Json) -> None:
    connection.execute(inbox.update().where(inbox.c.ticket == ticket).values(reply=reply))


def reply_to(connection: Connection, ticket: str) -> Json | None:
    """Raises LookupError if the command is not there."""
    reply: Json | None = connection.scalars(select(inbox.c.reply).where(inbox.c.ticket == ticket)).all()[0]
    return reply


def discard(connection: Connection, ticket: str) -> None:
    connection.execute(inbox.delete().where(inbox.c.ticket == ticket))


def discard_uncollected(connection: Connection, before: int) -> None:
    connection.execute(inbox.delete().where(inbox.c.reply.is_not(None), inbox.c.posted_time < before))


def discard_all(connection: Connection) -> None:
    connection.execute(inbox.delete())
