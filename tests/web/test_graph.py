import random
from itertools import combinations

import pytest

from headrace.model.plan import plan_job
from headrace.web.graph import NODE_HEIGHT, NODE_WIDTH, graph_of
from tests.support.jobs import job, task


@pytest.mark.parametrize("seed", range(20))
def test_tasks_never_overlap_and_stand_right_of_what_they_depend_on(seed):
    chance = random.Random(seed)
    keys = [f"t{number}" for number in range(chance.randrange(140))]
    tasks = [task(key, *chance.sample(keys[:n], min(n, chance.randrange(4)))) for n, key in enumerate(keys)]
    graph = graph_of(plan_job(job(*tasks)))
    assert sorted(graph.places) == sorted(keys)
    lines = [line for tile in graph.tiles for line in tile.lines]
    assert sorted(key for tile in graph.tiles for key in tile.keys) == sorted(keys)
    assert len(lines) == sum(len(each.get("depends_on", ())) for each in tasks)
    for line in lines:
        assert graph.places[line.source][0] + NODE_WIDTH < graph.places[line.target][0]
    for x, y in graph.places.values():
        assert 0 < x < graph.width - NODE_WIDTH
        assert 0 < y < graph.height - NODE_HEIGHT
    for one, other in combinations(graph.places.values(), 2):
        assert one[0] != other[0] or abs(one[1] - other[1]) > NODE_HEIGHT
