"""Cloth as an inspection camera sees it, built yarn by yarn."""

import colorsys
import math
from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np
from numpy.typing import NDArray

from pickglass.data.synthetic.shapes import Field, blur, grid, noise, to_image
from pickglass.runtime.geometry import Image

Weave = Literal["plain", "twill", "check", "fleece"]
Colour = tuple[float, ...]  # one grey level, or red, green and blue, from 0 to 255


@dataclass(frozen=True)
class Style:
    weave: Weave
    warp_colours: tuple[Colour, ...]  # the repeating order of the ends, a colour a yarn
    weft_colours: tuple[Colour, ...]  # and of the picks
    pitch: float  # pixels from one yarn to the next; for fleece, the size of a tuft
    unevenness: float  # how much the yarns differ in thickness and shade, as a share

    @property
    def colour(self) -> bool:
        return len(self.warp_colours[0]) == 3


def make_style(weave: Weave, seed: int, *, colour: bool) -> Style:
    """A style of the given weave, whose colours and yarns follow from `seed`."""
    if weave not in get_args(Weave):
        raise ValueError(f"unknown weave {weave!r}: choose from {', '.join(get_args(Weave))}")
    rng = np.random.default_rng(seed)
    hue, saturation, value = rng.random(), rng.uniform(0.15, 0.6), rng.uniform(0.55, 0.8)

    def dye(hue: float, saturation: float, value: float) -> Colour:
        rgb = colorsys.hsv_to_rgb(hue % 1, saturation, value) if colour else (0.9 * value,)
        return tuple(255 * channel for channel in rgb)

    ground = dye(hue, saturation, value)
    warp: tuple[Colour, ...] = (ground,)
    weft = warp
    if weave == "twill":
        warp, weft = (dye(hue, saturation, 0.75 * value),), (dye(hue, saturation / 2, 1.1 * value),)
    elif weave == "check":
        pale, accent = dye(hue, 0.08, 0.82), dye(hue + 0.4, 0.5, 0.55)
        yarns = 2 * int(rng.integers(2, 5))
        warp = weft = (pale,) * yarns + (dye(hue, saturation + 0.2, 0.7 * value),) * yarns
        if rng.random() < 0.5:
            warp = weft = (accent, accent, pale, pale, *warp[2:])
    return Style(weave, warp, weft, pitch=rng.uniform(3.6, 5.2), unevenness=rng.uniform(0.03, 0.05))


def weave_cloth(style: Style, height: int, width: int, rng: np.random.Generator) -> Image:
    """A fresh piece of `style`: grey (height, width), or RGB (height, width, 3)."""
    make = _fleece if style.weave == "fleece" else _woven
    return make(style, height, width, rng)


@dataclass(frozen=True)
class _Yarns:
    """The warp or the weft, described for each pixel of a line that crosses it."""

    number: NDArray[np.int64]  # which yarn lies there
    position: Field  # in yarns, a whole number at the middle of each
    profile: Field  # the yarn's roundness, 1 at its middle and 0 in the gaps
    colours: Field  # channel, pixel


def _lay_yarns(style: Style, order: tuple[Colour, ...], pixels: int, rng: np.random.Generator) -> _Yarns:
    count = int(pixels / style.pitch) + 4
    # Each yarn strays around its own place, so the pattern's repeat never drifts.
    middles = (np.arange(count) - 1 - rng.random() + rng.normal(0, style.unevenness, count)) * style.pitch
    position = np.interp(np.arange(pixels), middles, np.arange(count))
    index = np.rint(position).astype(np.int64)
    half_width = rng.normal(0.56, 0.6 * style.unevenness, count)[index]
    profile = np.sqrt((1 - ((position - index) / half_width) ** 2).clip(0, 1))
    shade = rng.normal(1, 0.5 * style.unevenness, count)[index]
    first = int(rng.integers(4 * len(order)))
    colours = np.array(order)[(index + first) % len(order)].T * shade
    return _Yarns(
        index + first,
        (position + first).astype(np.float32),
        profile.astype(np.float32),
        colours.astype(np.float32),
    )


def _crowns(yarns: _Yarns, crossing: _Yarns, repeat: int, side: int) -> Field:
    """The height of `yarns`, a column each, as they pass over and under the `crossing` ones."""
    phase = (crossing.position[:, None] - np.arange(repeat, dtype=np.float32)) * (2 * math.pi / repeat)
    # Shifted by half a yarn, a twill's float spans two whole yarns.
    lift = np.cos(phase - (math.pi / repeat if repeat > 2 else 0) * side)
    return np.take(0.72 + 0.28 * side * lift, yarns.number % repeat, axis=1) * yarns.profile


def _woven(style: Style, height: int, width: int, rng: np.random.Generator) -> Image:
    ends = _lay_yarns(style, style.warp_colours, width, rng)
    picks = _lay_yarns(style, style.weft_colours, height, rng)
    repeat, pitch = 4 if style.weave == "twill" else 2, style.pitch
    warp = _crowns(ends, picks, repeat, 1)
    weft = np.asarray(cv2.transpose(_crowns(picks, ends, repeat, -1)), np.float32)
    # Spun yarn is thick and thin along its length.
    warp *= 1 + style.unevenness * noise(rng, height, width, 7 * pitch, pitch)
    weft *= 1 + style.unevenness * noise(rng, height, width, pitch, 7 * pitch)
    fuzz = 1 + 0.05 * noise(rng, height, width, 1.6, 1.6)
    light = (0.3 + 0.95 * np.maximum(warp, weft) ** 2) * fuzz
    warp_light = light * (0.5 + 4 * (warp - weft)).clip(0, 1)
    weft_light = light - warp_light
    channels = [
        to_image(warp_light * down + weft_light * across[:, None])
        for down, across in zip(ends.colours, picks.colours, strict=True)
    ]
    return _wander(cv2.merge(channels), pitch, rng)


def _wander(straight: cv2.typing.MatLike, pitch: float, rng: np.random.Generator) -> Image:
    """No yarn lies dead straight. Resampling also softens the image as a lens does."""
    height, width = straight.shape[:2]
    y, x = grid(height, width)
    columns = x + 0.09 * pitch * noise(rng, height, width, 14 * pitch, 9 * pitch)
    rows = y + 0.14 * pitch * noise(rng, height, width, 9 * pitch, 18 * pitch)
    soft = cv2.GaussianBlur(straight, (3, 3), 0.55)
    return np.asarray(cv2.remap(soft, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT), np.uint8)


def _fleece(style: Style, height: int, width: int, rng: np.random.Generator) -> Image:
    tuft = style.pitch
    tufts = noise(rng, height, width, 1.3 * tuft, tuft) + noise(rng, height, width, 0.7 * tuft, 0.55 * tuft)
    # Single fibres, mostly brushed down the cloth, are bent around the tufts.
    fibres = blur(noise(rng, height, width, 1.2, 1), 1.1, 0.35)
    y, x = grid(height, width)
    bent = cv2.remap(fibres, x + 0.9 * tufts, y + 0 * x, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    clouds = noise(rng, height, width, 5 * tuft, 4 * tuft)
    light = 0.92 + style.unevenness * (0.6 * tufts + 1.7 * np.asarray(bent, np.float32) + 0.25 * clouds)
    return np.asarray(cv2.merge([to_image(light * level) for level in style.warp_colours[0]]), np.uint8)
