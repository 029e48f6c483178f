"""The model families. A new one is a package here and a line in this table."""

from importlib import import_module

from pickglass.config.strict import unknown
from pickglass.errors import PickglassError
from pickglass.models.family import Family

PACKAGES = {
    "texture": "texture",
    "udcae": "udcae",
    "nndl": "nndl",
    "unet": "unet",
    "refinedet": "refinedet",
    "alexnet-svm": "alexnet_svm",
}


def family_named(name: str) -> Family:
    if name not in PACKAGES:
        raise PickglassError(unknown("family", name, list(PACKAGES)))
    return import_module(f"{__name__}.{PACKAGES[name]}").FAMILY
