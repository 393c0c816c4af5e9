"""The nodes that take tasks, and the choice among them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from headrace.model.work import Launch

RAY = "ray"
"""A place is `ray/<the node's home>/<one life of its actor>`."""

Resources: TypeAlias = Mapping[str, float]
_ANY_COMPUTE = "*"
# Ray's own precision. Without it, ten tenths would not fit in one.
_PRECISION = 1e-4


@dataclass(frozen=True)
class Member:
    place: str
    address: str
    resources: Resources


def home_of(place: str) -> str:
    return place.rpartition("/")[0]


def demand_of(launch: Launch, mapping: Mapping[str, Resources]) -> Resources:
    return next((mapping[name] for name in (*launch.compute, _ANY_COMPUTE) if name in mapping), {})


class Room:
    """What is free on each node, during one round of placing."""

    def __init__(self, members: Iterable[Member], taken: Iterable[tuple[str, Resources]]) -> None:
        self._members = list(members)
        self._tasks: Counter[str] = Counter()
        self._used: dict[tuple[str, str], float] = {}
        for place, demand in taken:
            self._take(place, demand)

    def could_ever_fit(self, demand: Resources) -> bool:
        return any(_fits(member, demand, {}) for member in self._members)

    def take(self, demand: Resources) -> str | None:
        """On the node with the fewest tasks for each CPU."""
        fitting = [member for member in self._members if _fits(member, demand, self._used)]
        if not fitting:
            return None
        place = min(fitting, key=lambda member: (self._tasks[member.place] + 1) / member.resources["CPU"]).place
        self._take(place, demand)
        return place

    def _take(self, place: str, demand: Resources) -> None:
        self._tasks[place] += 1
        for name, amount in demand.items():
            self._used[place, name] = self._used.get((place, name), 0) + amount


def _fits(member: Member, demand: Resources, used: Mapping[tuple[str, str], float]) -> bool:
    return all(
        used.get((member.place, name), 0) + amount <= member.resources.get(name, 0) + _PRECISION
        for name, amount in demand.items()
    )
