"""The BentoML service around the routes."""

import sys
from pathlib import Path
from typing import Any

import bentoml

from pickglass.errors import PickglassError
from pickglass.serving.contents import Contents
from pickglass.serving.routes import build_app


def build_service(folder: Path) -> Any:
    """The service for the Bento whose sources are in the folder."""
    contents = Contents.find(folder)
    if contents is None:
        raise PickglassError(f"{folder} is not a Bento; build one with `dvc repro`")
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    image = bentoml.images.Image(python_version=python, lock_python_packages=False)
    image.python_packages(*(folder / "requirements.txt").read_text().split())

    @bentoml.service(
        name="pickglass",
        description=f"Inspects the cloth of {contents.line}.",
        image=image,
        http={"host": "127.0.0.1"},
        logging={"access": {"enabled": False}},
    )
    @bentoml.asgi_app(build_app(contents, folder))
    class Pickglass:
        pass

    return Pickglass
