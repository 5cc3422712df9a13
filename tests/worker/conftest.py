import pytest

from tests.worker.bench import Bench


@pytest.fixture
def bench(redis, prefix, moisp):
    return Bench(redis.url, prefix, moisp)
