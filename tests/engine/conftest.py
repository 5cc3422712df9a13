import pytest

from stream_app.engine.loading import load_model


@pytest.fixture(scope="session")
def default():
    return load_model(None)
