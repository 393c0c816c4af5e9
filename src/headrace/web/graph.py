"""Where the tasks of a job stand in its picture: left to right, each to the right of all that it depends on."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from headrace.model.plan import JobPlan

NODE_WIDTH, NODE_HEIGHT = 188, 52
_MARGIN = 24
_GAP, _LABELLED_GAP = 48, 132
_ROW, _LANE = NODE_HEIGHT + 20, 26
# An edge that spans columns gets a lane in each, so that it passes behind no task. Past this many, edges go straight.
_MOST_LANES = 5_000


class Line(NamedTuple):
    source: str
    target: str
    outcome: str | None
    """The branch of an If/else that it follows."""
    run_if: str
    path: str
    label: str
    label_x: int
    label_y: int


@dataclass(frozen=True)
class Graph:
    width: int
    height: int
    places: Mapping[str, tuple[int, int]]
    """The top left corner of each task."""
    lines: Sequence[Line]


class _Link(NamedTuple):
    source: str
    target: str
    outcome: str | None
    run_if: str

    @property
    def label(self) -> str:
        condition = "" if self.run_if == "ALL_SUCCESS" else self.run_if.replace("_", " ").lower()
        return ", ".join(filter(None, (self.outcome, condition.replace("at least one", "≥1"))))


def graph_of(plan: JobPlan) -> Graph:
    links = (
        _Link(edge.task_key, key, edge.outcome, task.run_if) for key, task in plan.tasks.items() for edge in task.edges
    )
    return _lay_out(tuple(plan.tasks), tuple(links))


@lru_cache(64)
def _lay_out(keys: tuple[str, ...], links: tuple[_Link, ...]) -> Graph:
    """`links` come in the order of their targets, and `keys` each after all that it depends on."""
    column = dict.fromkeys(keys, 0)
    for link in links:
        column[link.target] = max(column[link.target], column[link.source] + 1)
    with_lanes = sum(column[link.target] - column[link.source] - 1 for link in links) <= _MOST_LANES
    columns: dict[int, dict[Hashable, list[Hashable]]] = defaultdict(dict)
    for key in keys:
        columns[column[key]][key] = []
    routes = []
    for link in links:
        between = range(column[link.source] + 1, column[link.target]) if with_lanes else ()
        # Edges to one task share their lanes.
        stops: list[tuple[int, Hashable]] = [(number, (link.target, number)) for number in between]
        stops = [(column[link.source], link.source), *stops, (column[link.target], link.target)]
        for (_, before), (number, stop) in pairwise(stops):
            columns[number].setdefault(stop, []).append(before)
        routes.append(stops)
    middle = _heights([columns[number] for number in range(len(columns))])
    labelled = {column[link.target] for link in links if link.label}
    left = [_MARGIN]
    for number in range(1, len(columns)):
        left.append(left[-1] + NODE_WIDTH + (_LABELLED_GAP if number in labelled else _GAP))
    lines = []
    for link, stops in zip(links, routes, strict=True):
        points = [(left[number], middle[stop]) for number, stop in stops]
        lines.append(Line(*link, _path(points), link.label, points[-1][0] - 12, points[-1][1] - 7))
    places = {key: (left[column[key]], middle[key] - NODE_HEIGHT // 2) for key in keys}
    height = max(middle.values(), default=0) + NODE_HEIGHT // 2 + _MARGIN
    return Graph(left[-1] + NODE_WIDTH + _MARGIN, height, places, lines)


def _heights(columns: list[dict[Hashable, list[Hashable]]]) -> dict[Hashable, int]:
    """Each stop goes as near as it can to the middle of those that lead to it."""
    middle: dict[Hashable, float] = {}
    for stops in columns:
        wanted = {stop: fmean(middle[each] for each in before) if before else 0 for stop, before in stops.items()}
        middle |= _spread(sorted(wanted.items(), key=lambda item: item[1]))
    top = min(middle.values(), default=0) - NODE_HEIGHT // 2 - _MARGIN
    return {stop: round(height - top) for stop, height in middle.items()}


def _spread(wanted: list[tuple[Hashable, float]]) -> dict[Hashable, float]:
    """Stops that would overlap become one block, centred on where they wanted to be."""
    offsets, edge = [], 0.0
    blocks: list[tuple[float, int]] = []
    for stop, height in wanted:
        room = _ROW if isinstance(stop, str) else _LANE
        offsets.append(edge + room / 2)
        edge += room
        total, count = height - offsets[-1], 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / count:
            earlier = blocks.pop()
            total, count = total + earlier[0], count + earlier[1]
        blocks.append((total, count))
    shifts = [total / count for total, count in blocks for _ in range(count)]
    return {stop: offset + shift for (stop, _), offset, shift in zip(wanted, offsets, shifts, strict=True)}


def _path(points: list[tuple[int, int]]) -> str:
    """`points` are the left middles of the stops. The bend comes first, which leaves a level stretch for a label."""
    steps = [f"M{points[0][0] + NODE_WIDTH} {points[0][1]}"]
    for (x, y), (_, next_y) in pairwise(points):
        x += NODE_WIDTH
        steps.append(f"H{x}C{x + 22} {y} {x + 16} {next_y} {x + 38} {next_y}")
    return "".join(steps) + f"H{points[-1][0] - 2}"
