import pytest

from support.replays import Cluster


@pytest.fixture
def cluster(hindsight):
    return Cluster(hindsight)
