"""What a timed trigger's fires are like: how close together, and which the clocks skip."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import islice, pairwise

from headrace.model.triggers import JobTrigger, Kind
from headrace.rules.triggers import schedules
from headrace.rules.triggers.cron import parse_cron
from headrace.rules.triggers.fire_times import fire_times
from headrace.rules.triggers.zones import parse_zone

# Enough for every gap within a minute, an hour or a day to come up twice.
_FIRES_COMPARED = 121
# A day of the month falls on every day of the week within this time.
_YEARS_AHEAD = 12
_MINUTES_PER_WEEK = 7 * 24 * 60
_MINUTE, _SECOND = timedelta(minutes=1), timedelta(seconds=1)


def shortest_gap_ms(trigger: JobTrigger, now: int) -> int | None:
    """By the clock on the wall, so a daily schedule has 24 hours also when the clocks change."""
    if trigger.kind is Kind.PERIODIC:
        return schedules.first_time(trigger, 0)
    return _shortest_gap_ms(trigger.body["quartz_cron_expression"], _moment(now).date())


def next_skipped_fire(trigger: JobTrigger, now: int) -> datetime | None:
    """A schedule's next wall time that does not exist."""
    cron, zone = parse_cron(trigger.body["quartz_cron_expression"]), parse_zone(trigger.body.get("timezone_id", "UTC"))
    # One that fires in every hour keeps its pace: the hour is missing from the day, too.
    if len(cron.hours) == 24:
        return None
    for instant, start, end in _skipped_stretches(zone, _moment(now).year):
        fire = next(fire_times(cron, UTC, start - _SECOND), end)
        if instant > _moment(now) and fire < end:
            return fire.replace(tzinfo=None)
    return None


@lru_cache(256)
def _shortest_gap_ms(expression: str, today: date) -> int | None:
    fires = islice(fire_times(parse_cron(expression), UTC, datetime.combine(today, time(), UTC)), _FIRES_COMPARED)
    gap = min((later - earlier for earlier, later in pairwise(fires)), default=None)
    return max(int(gap.total_seconds()) * 1000, schedules.FLOOR_MS) if gap else None


@lru_cache(64)
def _skipped_stretches(zone: tzinfo, year: int) -> list[tuple[datetime, datetime, datetime]]:
    """When the clocks go forward, and from which wall time to which, both written as UTC."""
    return [(each, _wall(each - _MINUTE, zone) + _MINUTE, _wall(each, zone)) for each in _jumps(zone, year)]


def _jumps(zone: tzinfo, year: int) -> Iterator[datetime]:
    start = datetime(year, 1, 1, tzinfo=UTC)

    def offset(minutes: int) -> timedelta:
        instant = start + minutes * _MINUTE
        return _wall(instant, zone) - instant

    minutes = range(_YEARS_AHEAD * 53 * _MINUTES_PER_WEEK)
    for before, after in pairwise(minutes[::_MINUTES_PER_WEEK]):
        if offset(after) > offset(before):
            yield start + bisect_right(minutes, offset(before), before, after, key=offset) * _MINUTE


def _wall(instant: datetime, zone: tzinfo) -> datetime:
    return instant.astimezone(zone).replace(tzinfo=UTC)


def _moment(now: int) -> datetime:
    return datetime.fromtimestamp(now / 1000, UTC)
