"""The BentoML service around the routes."""

import sys
from pathlib import Path
from typing import Any

import bentoml

from pickglass.errors import PickglassError, exit_on_error
from pickglass.serving.contents import Contents
from pickglass.serving.guard import Guard, configured_token
from pickglass.serving.routes import build_app
from pickglass.serving.station import Station

MOST_REQUESTS_AT_ONCE = 128


def build_service(folder: Path) -> Any:
    """The service for the Bento whose sources are in the folder."""
    contents = Contents.find(folder)
    if contents is None:
        raise PickglassError(f"{folder} is not a Bento; build one with `dvc repro`")
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    image = bentoml.images.Image(python_version=python, lock_python_packages=False)
    image.python_packages(*(folder / "requirements.txt").read_text().split())
    # A volume takes the owner of the folder that it is mounted on.
    image.run("install -d -o bentoml -g bentoml /data")

    @bentoml.service(
        name="pickglass",
        description=f"Inspects the cloth of {contents.line}.",
        image=image,
        http={"host": "127.0.0.1"},
        traffic={"max_concurrency": MOST_REQUESTS_AT_ONCE},
        logging={"access": {"enabled": False}},
        # BentoML's own are labelled by path, so they would grow with every roll.
        metrics={"enabled": False},
        # Nothing collects traces, yet a span would be made for every piece of an upload.
        tracing={"excluded_urls": [".*"]},
    )
    @bentoml.asgi_app(build_app(lambda: Station.from_environment(contents, folder)))
    class Pickglass:
        pass

    service: Any = Pickglass
    with exit_on_error():
        service.add_asgi_middleware(Guard, token=configured_token())
    return service
