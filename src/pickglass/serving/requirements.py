"""What a factory installs."""

import sys
from collections.abc import Iterable
from importlib.metadata import version

from pickglass.workspace.code import modules_in

RUNTIME_LIBRARIES = ("numpy", "opencv-python-headless", "openvino", "pillow", "pydantic", "threadpoolctl")
# BentoML's server uses these where it finds them, and then takes in a frame sooner.
QUICK_HTTP = ("httptools",) if sys.platform == "win32" else ("httptools", "uvloop")
SERVICE_LIBRARIES = (*RUNTIME_LIBRARIES, "bentoml", "fastapi", *QUICK_HTTP)


def pinned(libraries: Iterable[str]) -> list[str]:
    """The versions that the model was measured with."""
    return [f"{name}=={version(name)}" for name in libraries]


def service_modules() -> list[str]:
    return ["pickglass.serving.service", *modules_in("pickglass.runtime.heads")]
