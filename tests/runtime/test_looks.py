import numpy as np
import pytest

from pickglass.runtime.geometry import Box
from pickglass.runtime.looks import Look, looks_of

EVERY = looks_of(8, flips=True, transposes=True)


def corners_in(image):
    box = Box.around(image > 0)
    return np.array([[box.x, box.y, box.right, box.bottom]]) / np.tile(image.shape[::-1], 2)


@pytest.mark.parametrize("look", EVERY)
def test_a_box_found_in_any_look_comes_back_to_its_place(look):
    image = np.zeros((40, 70), np.uint8)
    image[3:11, 20:29] = 1
    assert np.allclose(look.back(corners_in(np.ascontiguousarray(look.at(image)))), corners_in(image))


def test_only_what_training_saw_is_used():
    assert len(set(EVERY)) == 8 and EVERY[:2] == (Look(), Look(upside_down=True, mirrored=True))
    assert looks_of(8, flips=False, transposes=False) == (Look(),)
    assert not any(look.transposed for look in looks_of(8, flips=True, transposes=False))
