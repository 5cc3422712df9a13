from dataclasses import replace

import pytest

from offline_training.audit import audit
from offline_training.datasets import Dataset
from offline_training.modes import MODES
from tests.engine.drawing import draw
from tests.offline_training.tables import labels_of


def test_good_labels_raise_no_doubt(crowd):
    assert not [doubt for doubt in audit(crowd, MODES) if "no fixes" not in doubt]  # some rides are all in a tunnel


def test_doubtful_labels_are_counted():
    labels = labels_of((0, 100, "walk"), (100, 400, "bus"), (150, 160, "car"), (200, 210, "wlak"), (900, 950, "still"))
    overlapping, unmatched, left_out = audit(Dataset(draw((400, 3)), labels), MODES)
    assert overlapping.startswith("2 of 5 labels overlap")
    assert unmatched == "1 of 5 labels match no fixes"
    assert left_out.endswith("wlak (1)")


@pytest.mark.parametrize(("offset_h", "advice"), [(8, "8 h earlier"), (-3.5, "3.5 h later")])
def test_labels_in_local_time_are_noticed(crowd, offset_h, advice):
    labels, offset_ms = crowd.labels, round(offset_h * 3_600_000)
    local = replace(crowd, labels=labels._replace(start=labels.start + offset_ms, end=labels.end + offset_ms))
    [doubt] = [doubt for doubt in audit(local, MODES) if "time zone" in doubt]
    assert advice in doubt
