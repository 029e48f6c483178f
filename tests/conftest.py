import pytest

from pickglass.config.line import Line
from pickglass.data.synthetic.cloth import make_style
from pickglass.data.synthetic.datasets import write_finder_set
from pickglass.training.learn import learn


@pytest.fixture(scope="session")
def style():
    return make_style("plain", 1, colour=False)


@pytest.fixture(scope="session")
def cloth_folder(style, tmp_path_factory):
    """Frames of 768×256 with both edges, in the MVTec layout."""
    folder = tmp_path_factory.mktemp("cloth")
    counts = {"train_good": 14, "train_defective": 0, "test_good": 4, "test_defective": 5}
    write_finder_set(folder, style, seed=1, height=256, width=768, edges=True, **counts)
    return folder


@pytest.fixture(scope="session")
def finder_folder(cloth_folder, tmp_path_factory):
    """A `texture` model of `style` at 0.25 mm a pixel."""
    folder = tmp_path_factory.mktemp("finder")
    learn(cloth_folder, Line(mm_per_pixel=0.25, candidates=[{"settings": {"steps": 500}}])).model.save(folder)
    return folder
