"""The cloth's bounds in each image. Tiles are made from them on demand, by the runtime's own functions."""

import cv2

from pickglass.data.dataset import with_measured_selvedge
from pickglass.data.examples import Example, load_example
from pickglass.data.manifest import Manifest
from pickglass.data.sheets import contact_sheet
from pickglass.files import write_json
from pickglass.progress import tracked_map
from pickglass.runtime.cloth import Cloth
from pickglass.runtime.geometry import Image
from pickglass.runtime.images import as_rgb, write_image
from pickglass.runtime.tiling import rescaled
from pickglass.sampling import evenly
from pickglass.stages import Stage
from pickglass.stages.inputs import Measured

SHOWN, SHOWN_PX, BOUNDS_COLOUR = 6, 720, (0, 200, 90)


def preprocess(stage: Stage) -> None:
    paths = stage.paths
    manifest = Manifest.read(paths.manifest)
    settings = with_measured_selvedge(stage.line.preprocess, paths.data, manifest)
    samples = [sample for sample in manifest.samples if sample.split != "test"]
    found = tracked_map(lambda sample: load_example(paths.data, sample).cloth(settings), samples, "Finding cloth")
    cloths = {sample.path: cloth for sample, cloth in zip(samples, found, strict=True)}
    write_json(paths.cloth, Measured(settings=settings, cloths=cloths))
    pictures = []
    for sample, cloth in evenly(list(zip(samples, found, strict=True)), SHOWN):
        frame = load_example(paths.data, sample)
        scale = min(SHOWN_PX / max(frame.pixels.shape), 1)
        evened = frame.prepared(cloth, settings, colour=True).pixels
        pictures += [(sample.path, _with_bounds(frame, cloth, scale)), ("in even light", rescaled(evened, scale))]
    write_image(paths.cloth.with_name("contact-sheet.png"), contact_sheet(pictures, columns=2))


def _with_bounds(frame: Example, cloth: Cloth, scale: float) -> Image:
    picture = as_rgb(rescaled(frame.pixels, scale))
    for band in cloth.bands:
        cv2.rectangle(picture, band.scaled(scale), BOUNDS_COLOUR)
    return picture
