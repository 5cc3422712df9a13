import numpy as np

from offline_training.datasets import Dataset
from offline_training.examples import served_examples
from offline_training.modes import MODES
from stream_app.engine.labelling import durations_s
from stream_app.engine.moisp.segmentation import WalkSegmenter
from tests.engine.drawing import SILENT, draw
from tests.offline_training.tables import labels_of


def test_examples_are_the_labelled_pieces_that_a_classifier_is_asked_about():
    fixes = draw((300, 1.2), (700, 12, SILENT), (300, 1.2), (600, 0), (300, 9), (300, 1.2))
    labels = labels_of((0, 320, "walk"), (320, 1000, "subway"), (1000, 1900, "walk"), (1900, 2260, "taxi"))
    examples = served_examples(Dataset(fixes, labels), WalkSegmenter(), MODES)
    assert [MODES[code] for code in examples.modes] == ["walk", "rail", "walk", "car"]
    np.testing.assert_allclose(durations_s(examples.pieces), [300, 700, 300, 300], atol=20)


def test_a_draw_has_as_many_of_each_mode(crowd):
    examples = served_examples(crowd, WalkSegmenter(), MODES)
    assert np.bincount(examples.modes[examples.balanced_draw(100, seed=0)]).tolist() == [20] * 5
