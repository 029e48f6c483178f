"""What `mlflow.pyfunc.load_model` calls. It needs nothing from MLflow, and nothing is pickled."""

from pathlib import Path
from typing import Any

import numpy as np

from pickglass.runtime.geometry import Image
from pickglass.runtime.images import decode_image, read_image
from pickglass.runtime.inspector import Inspector


class Predictor:
    def __init__(self, inspector: Inspector) -> None:
        self.inspector = inspector

    def predict(self, images: Any) -> list[dict[str, Any]]:
        """A result for each image: pixels, encoded bytes or a Path, alone or in a list."""
        batch = images if isinstance(images, list) else [images]
        return [self.inspector.inspect(self._pixels(image)).model_dump(mode="json") for image in batch]

    def _pixels(self, image: Any) -> Image:
        depth = self.inspector.card.depth
        if isinstance(image, Path):
            return read_image(image, depth)
        return decode_image(image, "the image", depth) if isinstance(image, bytes) else np.asarray(image)


def _load_pyfunc(path: str) -> Predictor:
    return Predictor(Inspector.load(path))
