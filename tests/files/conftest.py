import pytest

from stream_app.files.hints import Hints
from stream_app.files.reading import read_fixes


@pytest.fixture
def save(tmp_path):
    def save(content, name="track.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    return lambda content, name="track.csv", **hints: read_fixes([save(content, name)], Hints(**hints))
