"""Foreign patches in a crop. They look like no particular defect, so a network learns what good cloth is."""

from dataclasses import replace

import cv2
import numpy as np

from pickglass.data.examples import Example
from pickglass.data.synthetic.shapes import blob, log_uniform, ribbon, to_image
from pickglass.runtime.geometry import Box, Floats, bounds


def blended(crop: Example, box: Box, paint: Floats, cover: Floats) -> Example:
    """A copy with `paint` laid over the box as far as `cover` (0 to 1) says, and marked as a defect."""
    assert crop.mask is not None
    pixels, mask = crop.pixels.copy(), crop.mask.copy()
    under = pixels[box.slices].astype(np.float32)
    pixels[box.slices] = to_image(under + (cover if paint.ndim == 2 else cover[..., None]) * (paint - under))
    mask[box.slices] |= cover > 0.5
    return replace(crop, pixels=pixels, mask=mask)


def with_patch(crop: Example, rng: np.random.Generator) -> Example:
    """A copy with one blot or band, of its own cloth in another shade, another texture, or both."""
    cover = _outline(min(crop.pixels.shape[:2]), rng)
    height, width = cover.shape
    whole = bounds(crop.pixels)
    x, y = int(rng.integers(whole.width)) - width // 2, int(rng.integers(whole.height)) - height // 2
    box = Box(x, y, width, height).within(whole)
    change = rng.choice(["shade", "texture", "both"])
    paint = crop.pixels[box.slices].astype(np.float32) if change == "shade" else _retextured(crop, box, rng)
    if change != "texture":
        paint = _reshaded(paint, rng)
    return blended(crop, box, paint, cover[box.moved(-x, -y).slices])


def _outline(side: int, rng: np.random.Generator) -> Floats:
    length = round(log_uniform(rng, side / 6, 1.5 * side)) + 2
    breadth = log_uniform(rng, 2, min(length, side / 2 + 2))
    if rng.random() < 0.5:
        cover = blob(rng, round(1.5 * breadth) + 4, length, softness=0.1, ragged=0.25)
    else:
        cover = ribbon(rng, round(1.3 * breadth) + 3, length, breadth, taper=0.05)
    return cover.T if rng.random() < 0.5 else cover


def _retextured(crop: Example, box: Box, rng: np.random.Generator) -> Floats:
    """Cloth from elsewhere in the crop, stretched and perhaps turned."""
    angle = rng.choice([0, 90, rng.uniform(0, 180)])
    matrix = cv2.getRotationMatrix2D((0, 0), float(angle), 1)
    stretches = [rng.choice([log_uniform(rng, 0.15, 0.7), log_uniform(rng, 1.4, 3)]), log_uniform(rng, 0.5, 2)]
    matrix[:, :2] *= rng.permutation(stretches)
    matrix[:, 2] = rng.uniform(0, crop.pixels.shape[1::-1])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(crop.pixels, matrix, box[2:], flags=flags, borderMode=cv2.BORDER_REFLECT).astype(np.float32)


def _reshaded(paint: Floats, rng: np.random.Generator) -> Floats:
    """Darker as under a stain, or lighter as under loose fibre. On colour cloth the hue shifts too."""
    amount = rng.uniform(0.2, 0.9) * rng.uniform(0.75, 1.1, paint.shape[2:])
    towards = 0 if rng.random() < 0.5 else rng.uniform(170, 255)
    return (paint + amount * (towards - paint)).astype(np.float32)
