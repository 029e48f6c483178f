"""What a factory installs."""

from collections.abc import Iterable
from importlib.metadata import version

from pickglass.workspace.code import modules_in

RUNTIME_LIBRARIES = ("numpy", "opencv-python-headless", "openvino", "pillow", "pydantic", "threadpoolctl")
SERVICE_LIBRARIES = (*RUNTIME_LIBRARIES, "bentoml", "fastapi")


def pinned(libraries: Iterable[str]) -> list[str]:
    """The versions that the model was measured with."""
    return [f"{name}=={version(name)}" for name in libraries]


def service_modules() -> list[str]:
    return ["pickglass.serving.service", *modules_in("pickglass.runtime.heads")]
