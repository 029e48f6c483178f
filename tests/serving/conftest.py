from pathlib import Path

import pytest
from rolls.builders import cloth_frames
from serving.clients import served

from pickglass.runtime.model import Model
from pickglass.serving.bento import build_bento


@pytest.fixture(scope="session")
def bento(finder_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bento") / "plain"
    build_bento("plain", [Model.load(finder_folder)], Path(__file__).parents[2] / "services" / "service.py", folder)
    return folder


@pytest.fixture(scope="session")
def client(bento, tmp_path_factory):
    """Of the real Bento, on loopback with no token."""
    with served(bento, tmp_path_factory.mktemp("home")) as (running, _):
        yield running


@pytest.fixture(scope="session")
def frames(style):
    """A spot in frame 1, and a line of 125 mm from frame 3 to frame 5."""
    return cloth_frames(style, 8, [(300, 356, 24, 24), (500, 900, 5, 500)])
