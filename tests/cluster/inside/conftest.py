from contextlib import closing

import pytest

from tests.cluster.parts import Cluster

pytest.register_assert_rewrite("tests.cluster.evidence")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("cluster"), HEADRACE_SLOTS="24")) as made:
        yield made


@pytest.fixture
def server(cluster):
    """The follower, since its requests have the longer way."""
    return cluster.follower()


@pytest.fixture(autouse=True)
def no_call_to_a_metadata_address(cluster):
    yield
    assert cluster.network.web_calls == []
