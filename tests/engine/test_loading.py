import json
import shutil

import pytest

from stream_app.engine.loading import DEFAULT_MODEL, MANIFEST, load_model
from stream_app.errors import UnderwayError


@pytest.mark.parametrize(
    "edit",
    [{"files": {}}, {"method": "moisp"}, {"modes": ["walk", "bike"]}, {"parameters": {"lag_s": "long"}}],
    ids=lambda edit: next(iter(edit)),
)
def test_a_manifest_that_does_not_fit_its_files_is_refused(tmp_path, edit):
    shutil.copytree(DEFAULT_MODEL, tmp_path, dirs_exist_ok=True)
    assert load_model(tmp_path).fingerprint == load_model(None).fingerprint
    (tmp_path / MANIFEST).write_text(json.dumps(json.loads((tmp_path / MANIFEST).read_text()) | edit))
    with pytest.raises(UnderwayError, match="is damaged"):
        load_model(tmp_path)
