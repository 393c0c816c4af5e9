"""Where the tasks of a job stand in its picture: left to right, each to the right of all that it depends on."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import inf
from statistics import fmean
from typing import NamedTuple

from headrace.model.plan import JobPlan

NODE_WIDTH, NODE_HEIGHT = 188, 52
_MARGIN = 24
_GAP = 48
# The level stretches that bear labels: a branch where its edges leave, and a `run_if` where they arrive.
_OUTCOME_ROOM, _RUN_IF_ROOM = 36, 64
_OUTCOME_PORTS = {"true": -9, "false": 9}
_ROW, _LANE = NODE_HEIGHT + 20, 26
# An edge that spans columns gets a lane in each, so that it passes behind no task. Past this many, edges go straight.
_MOST_LANES = 5_000
_TILE, _MOST_IN_ONE_TILE = 600, 100

_Point = tuple[int, int]


class Label(NamedTuple):
    kind: str
    text: str
    x: int
    y: int


class Line(NamedTuple):
    source: str
    target: str
    outcome: str | None
    """The branch of an If/else that it follows."""
    path: str
    labels: tuple[Label, ...]
    """Those that no earlier line bears."""
    points: tuple[_Point, ...]


class Tile(NamedTuple):
    """Tasks that stand near each other, and the lines that lead to them. A box is `left top right bottom`."""

    keys: list[str]
    box: str
    lines: tuple[Line, ...]
    lines_box: str


@dataclass(frozen=True)
class Graph:
    width: int
    height: int
    places: Mapping[str, _Point]
    """The top left corner of each task."""
    tiles: Sequence[Tile]
    """A browser is slow to lay out 1,000 tasks, so it draws only the tiles that are in view."""


class _Link(NamedTuple):
    source: str
    target: str
    outcome: str | None
    run_if: str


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
    lead = {column[link.source]: _OUTCOME_ROOM for link in links if link.outcome}
    tail = {column[link.target] - 1: _RUN_IF_ROOM for link in links if link.run_if != "ALL_SUCCESS"}
    left = [_MARGIN]
    for number in range(len(columns) - 1):
        left.append(left[-1] + NODE_WIDTH + lead.get(number, 0) + _GAP + tail.get(number, 0))
    lines, written = [], set[Label]()
    for link, stops in zip(links, routes, strict=True):
        start = left[column[link.source]] + NODE_WIDTH, middle[link.source] + _OUTCOME_PORTS.get(link.outcome or "", 0)
        end = left[column[link.target]] - 2, middle[link.target]
        bends = [
            (left[number] + NODE_WIDTH + lead.get(number, 0), middle[stop])
            for (number, _), (_, stop) in pairwise(stops)
        ]
        labels = tuple(label for label in _labels(link, start, end) if label not in written)
        written.update(labels)
        lines.append(
            Line(link.source, link.target, link.outcome, _path(start, bends, end[0]), labels, (start, *bends, end))
        )
    places = {key: (left[column[key]], middle[key] - NODE_HEIGHT // 2) for key in keys}
    height = max(middle.values(), default=0) + NODE_HEIGHT // 2 + _MARGIN
    return Graph(left[-1] + NODE_WIDTH + _MARGIN, height, places, _tiles(places, lines))


def _tiles(places: Mapping[str, _Point], lines: list[Line]) -> list[Tile]:
    size = _TILE if len(places) > _MOST_IN_ONE_TILE else inf
    groups: dict[tuple[float, float], tuple[list[str], list[Line]]] = defaultdict(lambda: ([], []))
    for key, (x, y) in places.items():
        groups[x // size, y // size][0].append(key)
    for line in lines:
        x, y = places[line.target]
        groups[x // size, y // size][1].append(line)
    return [
        Tile(keys, _box(places[key] for key in keys), tuple(own), _box(point for line in own for point in line.points))
        for keys, own in groups.values()
    ]


def _box(points: Iterable[_Point]) -> str:
    xs, ys = zip(*(list(points) or [(0, 0)]), strict=True)
    return f"{min(xs)} {min(ys)} {max(xs) + NODE_WIDTH} {max(ys) + NODE_HEIGHT}"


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


def _labels(link: _Link, start: _Point, end: _Point) -> Iterator[Label]:
    if link.outcome:
        yield Label("outcome", link.outcome, start[0] + 6, start[1] + (-5 if link.outcome == "true" else 14))
    if link.run_if != "ALL_SUCCESS":
        text = link.run_if.replace("AT_LEAST_ONE", "any").replace("_", " ").lower()
        yield Label("run-if", text, end[0] - 10, end[1] - 7)


def _path(start: _Point, bends: list[_Point], end_x: int) -> str:
    """Each bend begins at its x, and leads to its y."""
    steps, y = [f"M{start[0]} {start[1]}"], start[1]
    for x, next_y in bends:
        steps.append(f"H{x}C{x + 22} {y} {x + 16} {next_y} {x + 38} {next_y}" if next_y != y else "")
        y = next_y
    return "".join(steps) + f"H{end_x}"
