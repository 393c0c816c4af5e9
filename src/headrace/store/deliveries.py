"""The outbox, whose rows stay as each run's delivery log."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, bindparam, case, func, select

from headrace.model.deliveries import Channel, Delivery, DeliveryState, Event
from headrace.model.destinations import PAGERDUTY
from headrace.store.rows import without
from headrace.store.tables import deliveries, destinations

_INSERT = deliveries.insert()
_IS_ONE = deliveries.c.delivery_id == bindparam("id")
_ONE = select(deliveries).where(_IS_ONE)
_UPDATE = deliveries.update().where(_IS_ONE)
_LAST_ID = select(func.max(deliveries.c.delivery_id))
_DUE = select(deliveries.c.channel, deliveries.c.recipient, deliveries.c.due_time)
_ALL_DUE = _DUE.where(deliveries.c.due_time >= 0)
_NEWLY_DUE = _DUE.where(deliveries.c.delivery_id > bindparam("id"), deliveries.c.state == DeliveryState.PENDING)
_IS_IN_LINE = (
    (deliveries.c.channel == bindparam("by"))
    & (deliveries.c.recipient == bindparam("to"))
    & deliveries.c.due_time.is_not(None)
)
_LINE = (
    select(deliveries.c.delivery_id, deliveries.c.run_id, deliveries.c.due_time)
    .where(_IS_IN_LINE)
    .order_by(deliveries.c.event_time, deliveries.c.delivery_id)
    .execution_options(stream_results=True)
)


def insert(connection: Connection, new: Collection[Delivery]) -> None:
    if new:
        connection.execute(_INSERT, [without(asdict(each), "delivery_id") for each in new])


def take_back_warnings(connection: Connection, run_id: int, attempt_id: int | None, end_time: int) -> None:
    """Those whose time had not come when the run or attempt ended."""
    columns = deliveries.c
    connection.execute(
        deliveries.delete().where(
            columns.run_id == run_id,
            columns.attempt_id.is_not_distinct_from(attempt_id),
            columns.event == Event.DURATION_WARNING,
            columns.state == DeliveryState.PENDING,
            columns.event_time >= end_time,
        )
    )


def of_run(connection: Connection, run_id: int) -> list[Delivery]:
    statement = select(deliveries).where(deliveries.c.run_id == run_id)
    rows = connection.execute(statement.order_by(deliveries.c.event_time, deliveries.c.delivery_id))
    return [delivery_from(row) for row in rows]


def incidents_of(connection: Connection, run_id: int) -> list[Delivery]:
    """The failures and resolutions that PagerDuty destinations have been sent or will be, oldest first."""
    columns = deliveries.c
    statement = select(deliveries).where(
        columns.run_id == run_id,
        columns.channel == Channel.DESTINATION,
        columns.recipient.in_(
            select(destinations.c.destination_id).where(destinations.c.destination_type == PAGERDUTY)
        ),
        columns.event.in_((Event.FAILURE, Event.RESOLVED)),
        columns.state.in_((DeliveryState.PENDING, DeliveryState.SENT)),
    )
    return [delivery_from(row) for row in connection.execute(statement.order_by(columns.delivery_id))]


def last_id(connection: Connection) -> int:
    return connection.scalar(_LAST_ID) or 0


def due_times(connection: Connection, *, after_id: int | None) -> dict[tuple[Channel, str], int]:
    """The earliest of each recipient."""
    rows = connection.execute(_ALL_DUE) if after_id is None else connection.execute(_NEWLY_DUE, {"id": after_id})
    return {(Channel(channel), to): due_time for channel, to, due_time in sorted(map(tuple, rows), reverse=True)}


@contextmanager
def waiting_for(connection: Connection, channel: Channel, recipient: str) -> Iterator[Iterable[tuple[int, int, int]]]:
    """The delivery id, run id and due time of each, oldest event first. Only as many are read as are asked for."""
    with connection.execute(_LINE, {"by": channel, "to": recipient}) as rows:
        yield ((row.delivery_id, row.run_id, row.due_time) for row in rows)


def load(connection: Connection, delivery_id: int) -> Delivery:
    return delivery_from(connection.execute(_ONE, {"id": delivery_id}).one())


def save_try(connection: Connection, tried: Delivery) -> None:
    changes = {"state": tried.state, "detail": tried.detail, "due_time": tried.due_time, "tries": tried.tries}
    connection.execute(_UPDATE, {"id": tried.delivery_id, "facts": tried.facts} | changes)


def give_up(connection: Connection, channel: Channel, recipient: str, before_time: int) -> int:
    """On all that waits for the recipient and tells of an event before that time. Says how many there were."""
    detail = case(
        (deliveries.c.tries == 0, "Given up after a day, untried: the server was down, or the recipient was."),
        else_="Given up after a day. The last reply: " + deliveries.c.detail,
    )
    statement = deliveries.update().where(_IS_IN_LINE, deliveries.c.event_time < before_time)
    given_up = statement.values(state=DeliveryState.FAILED, due_time=None, detail=detail)
    return connection.execute(given_up, {"by": channel, "to": recipient}).rowcount


def delete(connection: Connection, delivery: Delivery) -> None:
    connection.execute(deliveries.delete().where(_IS_ONE), {"id": delivery.delivery_id})


def delivery_from(row: Any) -> Delivery:
    typed = {"event": Event(row.event), "channel": Channel(row.channel), "state": DeliveryState(row.state)}
    return Delivery(**row._asdict() | typed)
