from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from pickglass.config.line import Gate
from pickglass.data.examples import load_example
from pickglass.data.layouts import scan
from pickglass.data.manifest import Region
from pickglass.evaluation.boxes import add_box_measures
from pickglass.evaluation.curves import Ranking
from pickglass.evaluation.gate import objections
from pickglass.evaluation.measure import measure
from pickglass.evaluation.outcome import Outcome
from pickglass.runtime.geometry import Box
from pickglass.runtime.model import Model
from pickglass.runtime.result import Defect


def test_curves_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.random(5000) < 0.1
    scores = np.abs(rng.normal(0.5 + 0.4 * truth, 0.25)).round(2).astype(np.float32)
    counted = Ranking.empty()
    counted.count(scores, truth)
    for ranking in (counted, Ranking.of(scores[truth], scores[~truth])):
        assert ranking.auroc == pytest.approx(roc_auc_score(truth, scores))
        assert ranking.average_precision == pytest.approx(average_precision_score(truth, scores))


def test_a_measure_that_the_labels_cannot_support_is_left_out(finder_folder, cloth_folder):
    model = Model.load(finder_folder)
    frames = [load_example(cloth_folder, sample) for sample in scan(cloth_folder)[0] if sample.split == "test"]
    assert measure(model, frames).measures["recall"] == 1
    unmarked = measure(model, [frame if frame.good else replace(frame, mask=None, regions=()) for frame in frames])
    assert "image_auroc" in unmarked.measures and not {"pixel_ap", "dice", "stray_boxes"} & set(unmarked.measures)
    only_good = measure(model, [frame for frame in frames if frame.good]).measures
    assert only_good["good_failed"] == 0 and not {"recall", "image_auroc", "pixel_auroc"} & set(only_good)


def test_a_box_counts_for_map_only_with_the_right_class():
    hole, stain = Box(0, 0, 20, 20), Box(50, 50, 20, 20)
    outcome = Outcome()
    answers = [Defect(box=hole.moved(2, 2), score=2, label="hole"), Defect(box=stain, score=1, label="hole")]
    add_box_measures(outcome, [[Region(hole, "hole"), Region(stain, "stain")]], [answers])
    assert outcome.measures == pytest.approx({"map50": 0.5, "ap50 hole": 1, "ap50 stain": 0})


@pytest.mark.parametrize(
    ("measures", "champion", "objection"),
    [
        ({"recall": 0.7, "good_failed": 0.1}, None, None),
        ({"recall": 0.6, "good_failed": 0}, None, "recall is 0.6, below"),
        ({"recall": 1, "good_failed": 0.2}, None, "good_failed is 0.2, above"),
        ({"recall": 1}, None, "good_failed cannot be measured"),
        ({"recall": 0.8, "good_failed": 0}, {"recall": 0.9, "good_failed": 0}, "the champion's 0.9"),
        ({"recall": 0.89, "good_failed": 0}, {"recall": 0.9, "good_failed": 0}, None),
    ],
)
def test_the_gate(measures, champion, objection):
    found = objections(Gate(), "finder", measures, champion)
    assert [objection in reason for reason in found] == [True] * bool(objection)
