from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.svm import SVC

from pickglass.config.line import Augment, Candidate, Line
from pickglass.data.examples import Example
from pickglass.data.manifest import Region
from pickglass.data.masks import mask_of
from pickglass.data.synthetic.datasets import write_nap_set
from pickglass.evaluation.measure import measure
from pickglass.models.alexnet_svm import FAMILY, GRADERS, Settings
from pickglass.models.alexnet_svm.svm import SHARPNESS, Svm
from pickglass.models.alexnet_svm.windows import Windows
from pickglass.models.candidates import settings_of
from pickglass.models.family import Job
from pickglass.runtime.geometry import Box
from pickglass.runtime.heads import load_head
from pickglass.runtime.heads.class_network import windows_over
from pickglass.training.learn import learn, training_data

SMALL = {"backbone": "test_resnet", "weights": "random", "batch": 16, "validations": 1, "svm_windows": 256}


def lines_job():
    """Frames with a warp line or a weft line, for a classifier that names defects."""
    examples = []
    for place in range(20, 80, 10):
        for region in Region(Box(place, 30, 3, 30), "warp"), Region(Box(30, place, 30, 3), "weft"):
            pixels = np.random.default_rng(region.box).normal(100, 4, (100, 190)).astype(np.uint8)
            pixels[region.box.slices] = 40
            examples.append(Example("cloth", pixels, region.label, mask_of([region], 100, 190), (region,)))
    return Job(examples[:8], examples[8:], False, Augment(), 0, 1e6, lambda done, measures: None, names_defects=True)


def test_fleece_is_graded_by_its_nap_in_colours_never_seen(tmp_path):
    write_nap_set(tmp_path, seed=0, size=96, train_each=30, test_each=0)
    settings = SMALL | {"steps": 150, "input_px": 64, "learning_rate": 3e-3}
    line = Line(candidates=[Candidate(family="alexnet-svm", settings=settings)])
    trained, dataset = learn(tmp_path, line), training_data(tmp_path, line)
    score = measure(trained.model, dataset.frames("validation")).score
    assert score > 0.7

    chosen = GRADERS[trained.model.card.head_settings["grader"]]
    explained = FAMILY.explain(trained.model, dataset.prepared("validation"))
    assert explained.measures[f"test macro_f1 {chosen}"] == pytest.approx(score)
    for grader in GRADERS:
        in_torch = trained.extras.measures[f"validation accuracy {grader}"]
        assert explained.measures[f"test accuracy {grader}"] == pytest.approx(in_torch)
    assert next(iter(explained.figures.values())).std() > 0


def test_regions_are_named_and_direction_is_kept():
    job, settings = lines_job(), Settings(**SMALL, steps=30, input_px=48, learning_rate=3e-3)
    assert not Windows(job, settings).transposes
    fitted = FAMILY.fit(job, settings)
    head = load_head("class_network", fitted.head_settings.model_dump(), fitted.files)
    for example in job.validation:
        named, good = head.classify_regions(example.pixels, [example.regions[0].box, Box(170, 80, 20, 20)])
        assert (max(named, key=named.get), max(good, key=good.get)) == (example.label, "good")
    assert sum(head.classify(example.pixels[:17, :30]).values()) == pytest.approx(1)


def test_with_all_looks_a_mirrored_window_gets_the_same_answer():
    job = lines_job()
    fitted = FAMILY.fit(job, Settings(**SMALL, steps=5, input_px=48, window=48, looks=8))
    head = load_head("class_network", fitted.head_settings.model_dump(), fitted.files)
    window = job.validation[0].pixels[20:68, 40:88]
    assert head.classify(window[:, ::-1].copy()) == pytest.approx(head.classify(window), abs=1e-4)
    assert head.classify(window.T.copy()) != pytest.approx(head.classify(window), abs=1e-4)


def test_the_paper_preset_runs_with_no_defect_held_out():
    short = {"weights": "random", "steps": 1, "batch": 2, "validations": 1, "svm_windows": 16}
    settings = settings_of(Candidate(family="alexnet-svm", preset="paper", settings=short))
    fitted = FAMILY.fit(replace(lines_job(), validation=[]), settings)
    assert (fitted.head_settings.input_px, GRADERS[fitted.head_settings.grader]) == (227, "svm5")


def test_the_svm_layer_gives_scikit_learns_margins():
    features, classes = torch.randn(90, 6, generator=torch.Generator().manual_seed(0)), torch.arange(90) % 3
    svm = Svm(features := features + classes[:, None], classes, penalty=2)
    points = ((features - svm.centre) / svm.unit).numpy()
    margins = SVC(C=2, gamma=1).fit(points, classes.numpy() == 1).decision_function(points)
    assert np.allclose(svm(features)[:, 1] / SHARPNESS, margins, atol=1e-2)


@pytest.mark.parametrize("box", [Box(0, 0, 300, 50), Box(290, 0, 10, 5), Box(20, 20, 150, 3)])
def test_windows_cover_the_box_and_stay_in_the_frame(box):
    windows = windows_over(box, Box(0, 0, 300, 50), 64)
    assert {window[2:] for window in windows} == {(64, 50)}
    assert mask_of([Region(window, "") for window in windows], 50, 300)[box.slices].all()
