import shutil

import cv2
import numpy as np
import pytest

from pickglass.config.line import Checks
from pickglass.config.preprocess import Preprocess
from pickglass.data.expectations import failures
from pickglass.data.facts import image_facts
from pickglass.data.layouts import scan
from pickglass.data.manifest import Manifest
from pickglass.data.splits import assign_splits
from pickglass.runtime.images import find_files, read_image, write_image


@pytest.fixture
def data(cloth_folder, tmp_path):
    return shutil.copytree(cloth_folder, tmp_path / "data")


def check(data, learns_classes=False, **checks):
    samples, orphans = scan(data)
    assign_splits(samples, {"validation": 0.3, "test": 0.2}, {})
    facts = image_facts(data, Manifest.of(data, samples, orphans), Preprocess())
    return failures(facts, Checks(**checks), learns_classes, data.parent / "docs")


def test_clean_data_passes_and_its_docs_fetch_nothing(data):
    assert check(data) == []
    pages = [page.read_text() for page in (data.parent / "docs").rglob("*.html")]
    assert len(pages) >= 3 and all("<script" not in page and "default-src 'none'" in page for page in pages)


def test_each_fault_is_named_with_its_file(data):
    good = data / "train/good"
    first, second, third = (read_image(path) for path in find_files(good)[:3])
    (good / "cut.png").write_bytes(find_files(good)[0].read_bytes()[:5000])
    write_image(good / "white.png", np.full_like(first, 255))
    write_image(good / "soft.png", cv2.GaussianBlur(first, (0, 0), 2.5))
    write_image(good / "glare.png", cv2.convertScaleAbs(second, alpha=2.2))
    write_image(data / "test/good/twin.bmp", third)
    mask = find_files(data / "ground_truth/hole")[0]
    write_image(mask, cv2.resize(read_image(mask), (384, 128)))
    found = check(data, min_images=50)
    for cause, name in {
        "unreadable": "cut.png",
        "blank": "white.png",
        "blurred": "soft.png",
        "overexposed": "glare.png",
        "another split": "twin.bmp",
        "does not fit": mask.name,
        "too few": "there are 18",
    }.items():
        assert any(cause in failure and name in failure for failure in found), (cause, found)


def test_a_class_that_training_lacks_stops_a_family_that_learns_classes(data):
    assert any("min_class_images" in failure and "test/hole" in failure for failure in check(data, True))
