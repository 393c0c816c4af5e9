"""A run's delivery log: what became of each message, and why there was none."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from headrace.model.deliveries import Channel, Delivery, DeliveryState, Event
from headrace.model.json import Json
from headrace.model.records import Attempt
from headrace.model.states import Result
from headrace.rules import notifications
from headrace.service.backend import Backend
from headrace.service.calls import remote_and_repeatable
from headrace.service.history import RunHistory
from headrace.service.runs import history_of
from headrace.store import deliveries, destinations
from headrace.store.pages import EVERY_ROW


class Fate(StrEnum):
    SENT = "SENT"
    WAITING = "WAITING"
    FAILED = "FAILED"
    MUTED = "MUTED"
    NO_MAIL_SERVER = "NO_MAIL_SERVER"
    NOT_DUE = "NOT_DUE"
    NO_HEALTH_RULE = "NO_HEALTH_RULE"
    NOBODY_SUBSCRIBED = "NOBODY_SUBSCRIBED"
    LOCAL_RUN = "LOCAL_RUN"


@dataclass(frozen=True)
class Entry:
    time: int
    state: Fate
    detail: str
    event: Event | None = None
    repair: int = 0
    task_key: str | None = None
    task_run_id: int | None = None
    recipient: str | None = None
    """An address, or a destination's id."""
    destination_name: str | None = None
    tries: int = 0
    next_try_time: int | None = None


@remote_and_repeatable
def entries_of(backend: Backend, run_id: int) -> list[Entry]:
    """Oldest first. The id of a task run gives only that attempt's."""
    history = history_of(backend, run_id)
    entries = entries_in(backend, history)
    return [each for each in entries if run_id in (history.run.run_id, each.task_run_id) or history.run.local]


def entries_in(backend: Backend, history: RunHistory) -> list[Entry]:
    run, now = history.run, backend.clock()
    if run.local:
        return [Entry(run.start_time, Fate.LOCAL_RUN, "A local run tells nobody. Deploy the job to a server.")]
    with backend.database.read() as connection:
        stored = deliveries.of_run(connection, run.run_id)
        names = {each.destination_id: each.display_name for each in destinations.listed(connection, EVERY_ROW)}
    keys = {each.attempt_id: each.task_key for each in history.attempts}
    entries = [_entry(each, keys.get(each.attempt_id or 0), names, now) for each in stored]
    entries += _silences(history, now)
    return sorted(entries, key=lambda each: each.time)


def _entry(delivery: Delivery, task_key: str | None, names: dict[str, str], now: int) -> Entry:
    state = Fate.WAITING if delivery.state is DeliveryState.PENDING else Fate[delivery.state.name]
    detail = delivery.detail
    if state is Fate.WAITING and delivery.event is Event.DURATION_WARNING and delivery.event_time > now:
        state, detail = Fate.NOT_DUE, "It is sent only if the work still goes on then."
    elif state is Fate.NO_MAIL_SERVER:
        detail = "The server was started without HEADRACE_SMTP_HOST."
    return Entry(
        delivery.event_time,
        state,
        detail,
        delivery.event,
        delivery.round,
        task_key,
        delivery.attempt_id,
        delivery.recipient,
        names.get(delivery.recipient) if delivery.channel is Channel.DESTINATION else None,
        delivery.tries,
        delivery.due_time if state is Fate.WAITING else None,
    )


def _silences(history: RunHistory, now: int) -> Iterator[Entry]:
    for each in history.run.rounds:
        settings = history.settings_of(each.number)
        events = [
            (Event.START, each.admitted_time),
            (notifications.end_event(each.status, of_task=False), each.end_time),
        ]
        yield from _unheard(settings, events, each.admitted_time, each.end_time or now, each.number, None)
    for attempt in history.attempts:
        # A task's starts and successes would drown the rest.
        events = (
            [(Event.FAILURE, attempt.end_time)] if attempt.status.result in (Result.FAILED, Result.TIMEDOUT) else []
        )
        settings = history.task_of(attempt).settings
        yield from _unheard(settings, events, attempt.start_time, attempt.end_time or now, attempt.round, attempt)


def _unheard(
    settings: Json, events: list[tuple[Event | None, int]], start: int, end: int, repair: int, attempt: Attempt | None
) -> Iterator[Entry]:
    """An event whose time is 0 has not come."""
    place = (repair, attempt.task_key, attempt.attempt_id) if attempt else (repair, None, None)
    owner, warning = "task" if attempt else "job", Event.DURATION_WARNING
    seconds = notifications.threshold(settings, "RUN_DURATION_SECONDS")
    if start and seconds is None and notifications.is_subscribed(settings, warning):
        yield Entry(start, Fate.NO_HEALTH_RULE, f"The {owner} has no RUN_DURATION_SECONDS rule.", warning, *place)
    if start and seconds is not None and start + seconds * 1000 < end:
        events = [*events, (warning, start + seconds * 1000)]
    for event, time in events:
        if event and time and not notifications.is_subscribed(settings, event):
            yield Entry(time, Fate.NOBODY_SUBSCRIBED, f"The {owner}'s settings name nobody for it.", event, *place)
