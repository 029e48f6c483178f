"""How each kind of defect looks."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from pickglass.data.synthetic.patch import Mark, Patch, Site
from pickglass.data.synthetic.shapes import Field, blur, grid, log_uniform, noise


def hole(site: Site) -> Mark:
    rng = site.rng
    patch, outline = site.spot(site.span(10, 0.3, 90), softness=1, ragged=rng.uniform(0.08, 0.25))
    # Yarn ends of uneven length stick into the opening from all sides.
    fray = _grain(rng, patch, 5, 1.6) + _grain(rng, patch, 1.6, 5)
    cover = (outline[..., None] * (6 + 1.6 * fray) - 0.6).clip(0, 1)[..., 0]
    behind = patch.colour + patch.shade(rng, 1.6, 3.2, dark=0.65)
    painted = 0.3 * behind + 0.7 * float(behind.mean()) + 0.08 * (patch.pixels - patch.colour)
    if rng.random() < 0.4:
        spared = (_along(rng, patch, rng.random() < 0.5, 40, 1.5) - 0.8).clip(0, 0.8)
        painted += spared * (patch.pixels - painted)
    return Mark(patch, painted, cover)


def stain(site: Site) -> Mark:
    rng = site.rng
    softness = log_uniform(rng, 0.12, 0.9)
    patch, cover = site.spot(site.span(14, 0.6, 260), softness=softness, ragged=rng.uniform(0.05, 0.3))
    change = patch.shade(rng, 0.8, 1.6, dark=0.8)
    # A grey camera's image, even if stored as RGB, never shows a tint.
    if np.ptp(patch.colour) > 0:
        tint = rng.standard_normal(3).astype(np.float32)
        tint -= tint @ np.array([0.299, 0.587, 0.114], np.float32)
        tint *= patch.contrast / np.abs(tint).max()
        change = tint if rng.random() < 0.25 else change + rng.uniform(0, 0.35) * tint
    # Liquid wicks along the yarns, and water leaves its dirt at the tide line.
    soak = 1 + 0.07 * (_grain(rng, patch, 9, 2) + _grain(rng, patch, 2, 9))
    if rng.random() < 0.25:
        soak *= 1.5 - 0.9 * blur(cover, 2, 2)[..., None] ** 3
    return Mark(patch, patch.pixels + change * soak * _lit(patch), cover)


def broken_end(site: Site) -> Mark:
    return _missing_yarn(site, along_warp=True)


def missing_pick(site: Site) -> Mark:
    return _missing_yarn(site, along_warp=False)


def _missing_yarn(site: Site, *, along_warp: bool) -> Mark:
    rng = site.rng
    patch, cover = site.band(log_uniform(rng, 2.2, 8), along_warp=along_warp)
    # The crossing yarns float over the gap, so part of the weave still shows in it.
    floats = blur(patch.pixels, *((0.3, 2.0) if along_warp else (2.0, 0.3)))
    weave = floats + rng.uniform(0.2, 1) * (patch.pixels - floats)
    crossings = _along(rng, patch, along_warp, rng.uniform(1.5, 3.5), 6)
    depth = 1 + 0.15 * _along(rng, patch, along_warp, 25, 8) + rng.uniform(0.15, 0.5) * crossings
    return Mark(patch, weave + patch.shade(rng, 0.65, 1.25, dark=0.6) * depth * _lit(patch), cover)


def slub(site: Site) -> Mark:
    rng = site.rng
    along_warp, thickness = rng.random() < 0.4, log_uniform(rng, 3.5, 9)
    length = thickness * log_uniform(rng, 4, 16)
    patch, cover = site.band(thickness, along_warp=along_warp, length=length, taper=0.8)
    fibres = 1 + 0.2 * _along(rng, patch, along_warp, 5, 1.3)
    yarn = 0.35 * patch.colour + 0.65 * patch.pixels + patch.shade(rng, 0.9, 1.4, dark=0.3) * fibres
    return Mark(patch, yarn, cover)


def knot(site: Site) -> Mark:
    rng = site.rng
    patch, cover = site.spot(rng.uniform(4.5, 10), softness=rng.uniform(0.3, 0.7), ragged=0.1)
    ball = patch.shade(rng, 1.4, 2.6, dark=0.45) * (1 + 0.18 * _grain(rng, patch, 1.5, 1.5))
    return Mark(patch, 0.75 * patch.colour + 0.25 * patch.pixels + ball, cover)


def thread(site: Site) -> Mark:
    rng = site.rng
    thickness = int(rng.choice((1, 1, 1, 2, 2, 3)))
    patch, yarn = site.line(site.span(18, 1, 400), thickness, bend=log_uniform(rng, 0.6, 6), margin=4)
    yarn = blur(yarn, 0.5, 0.5)
    shadow = np.roll(yarn, (1, 1), axis=(0, 1)) * rng.uniform(0, 0.4)
    fibre = patch.colour + patch.shade(rng, 1.0, 1.9) * (1 + 0.2 * _grain(rng, patch, 3, 3))
    shaded = patch.pixels * (1 - min(site.strength, 1) * shadow[..., None])
    painted = shaded + (1.3 * yarn[..., None]).clip(0, 1) * (fibre - shaded)
    return Mark(patch, painted, (2 * (yarn + shadow)).clip(0, 1))


def crease(site: Site) -> Mark:
    rng = site.rng
    spread = log_uniform(rng, 1.2, 4)
    patch, fold = site.line(site.span(30 * spread**0.7, 1.4, 600), round(spread), bend=0.25, margin=round(3 * spread))
    ridge = blur(fold, spread, spread)
    ridge /= max(float(ridge.max()), 1e-6)
    # One flank faces the lamp and the other lies in shadow.
    down, across = (cv2.Sobel(ridge, cv2.CV_32F, dx, 1 - dx) for dx in (0, 1))
    flank = np.asarray(down if np.abs(down).sum() > np.abs(across).sum() else across, np.float32)
    relief = flank / max(float(np.abs(flank).max()), 1e-6) + rng.uniform(-0.6, 0.6) * ridge
    light = relief[..., None] * (1 + 0.2 * _grain(rng, patch, 24, 24)) * patch.shade(rng, 0.6, 1.0)
    return Mark(patch, patch.pixels + light * _lit(patch), (2.5 * ridge).clip(0, 1))


def misweave(site: Site) -> Mark:
    rng = site.rng
    along_warp = rng.random() < 0.4
    if rng.random() < 0.4:
        patch, cover = site.spot(site.span(20, 0.5, 140), softness=0.3, ragged=0.15)
    else:
        patch, cover = site.band(log_uniform(rng, 5, 24), along_warp=along_warp)
    disturb = _DISTURBANCES[rng.integers(len(_DISTURBANCES))]
    disturbed = disturb(rng, patch, cover, along_warp)
    change = (disturbed - patch.pixels) * min(0.35 + 0.65 * site.strength, 1.2)
    # Yarns out of place also catch the light a little differently, which is all that shows on smooth cloth.
    smoothness = max(0, 1 - 3 * patch.texture * site.strength / patch.contrast)
    sheen = _along(rng, patch, along_warp, rng.uniform(3, 12), 2) * patch.contrast * (0.14 + 0.4 * smoothness)
    return Mark(patch, patch.pixels + change + sheen + patch.shade(rng, 0, 0.2), cover)


def _slip(rng: np.random.Generator, patch: Patch, cover: Field, along_warp: bool) -> Field:
    """The weave slides out of phase, ever further towards the middle, so no whole repeat can hide it."""
    slide = blur(cover, 2, 2) * (rng.uniform(3, 8) + 1.2 * noise(rng, *patch.size, 9, 9))
    angle = rng.uniform(0, 2 * math.pi)
    return _displace(patch, slide * math.sin(angle), slide * math.cos(angle))


def _stretch(rng: np.random.Generator, patch: Patch, cover: Field, along_warp: bool) -> Field:
    """The yarns lie too far apart, or too close."""
    offsets = grid(*patch.size)[int(along_warp)]
    pull = (offsets - offsets.mean()) * (rng.uniform(-0.7, -0.4) if rng.random() < 0.7 else 0.7)
    return _displace(patch, 0 * cover, pull) if along_warp else _displace(patch, pull, 0 * cover)


def _tangle(rng: np.random.Generator, patch: Patch, cover: Field, along_warp: bool) -> Field:
    scale = rng.uniform(3, 8)
    down, across = (noise(rng, *patch.size, scale, scale) * scale / 2.5 for _ in range(2))
    return _displace(patch, down, across)


def _float(rng: np.random.Generator, patch: Patch, cover: Field, along_warp: bool) -> Field:
    """Yarns pass over several others unbound, and smear the weave along their length."""
    reach = rng.uniform(2, 5)
    smeared = blur(patch.pixels, *((reach, 0.2) if along_warp else (0.2, reach)))
    return smeared + 0.7 * patch.texture * _along(rng, patch, along_warp, 4 * reach, 2)


def _flatten(rng: np.random.Generator, patch: Patch, cover: Field, along_warp: bool) -> Field:
    reach = rng.uniform(1.8, 3.5)
    return blur(patch.pixels, reach, reach)


def _coarsen(rng: np.random.Generator, patch: Patch, cover: Field, along_warp: bool) -> Field:
    """The weave opens, and its gaps and crowns stand out."""
    return patch.pixels + rng.uniform(0.9, 1.6) * (patch.pixels - blur(patch.pixels, 3, 3))


_DISTURBANCES: tuple[Callable[[np.random.Generator, Patch, Field, bool], Field], ...] = (
    _slip,
    _stretch,
    _tangle,
    _float,
    _flatten,
    _coarsen,
)


def sparse_nap(rng: np.random.Generator, patch: Patch) -> Field:
    """Too few raised fibres: the courses and wales of the ground show through."""
    y, x = grid(*patch.size)
    pitch = rng.uniform(4, 7)
    sway = 0.5 * noise(rng, *patch.size, 14, 14)
    ground = np.sin(x * (2 * math.pi / pitch) + sway) + 0.6 * np.sin(y * (2.6 * math.pi / pitch) - sway)
    bare = (0.85 + 0.25 * _grain(rng, patch, 12, 12)).clip(0.2, 1.2)
    shadow = patch.shade(rng, 0.4, 0.6, dark=1)
    thinned = 0.6 * patch.pixels + 0.4 * blur(patch.pixels, 3, 3)
    return np.asarray(thinned + bare * shadow * (0.7 + ground[..., None]), np.float32)


def uneven_nap(rng: np.random.Generator, patch: Patch) -> Field:
    """The fibres clump into tufts and streaks, with shadows between them."""
    tuft = rng.uniform(6, 11)
    clumps = _grain(rng, patch, tuft * rng.uniform(1, 2), tuft) + 0.35 * _grain(rng, patch, 4, 3)
    lit_side = 2 * np.diff(clumps, axis=0, prepend=clumps[:1])
    relief = 0.55 * clumps + 0.8 * lit_side + 0.25 * _grain(rng, patch, 3, 1.2)
    return np.asarray(patch.pixels + (relief + 0.15) * patch.shade(rng, 0.7, 1.0), np.float32)


def _lit(patch: Patch) -> Field:
    """How much light each pixel returns, about 1. A mark scaled by it lies in the weave and not on top."""
    return ((patch.pixels + 20) / (patch.colour + 20)).clip(0.4, 1.4)


def _grain(rng: np.random.Generator, patch: Patch, down: float, across: float) -> Field:
    return noise(rng, *patch.size, down, across)[..., None]


def _along(rng: np.random.Generator, patch: Patch, along_warp: bool, length: float, width: float) -> Field:
    """Streaks that follow one set of yarns."""
    return _grain(rng, patch, length, width) if along_warp else _grain(rng, patch, width, length)


def _displace(patch: Patch, down: Field, across: Field) -> Field:
    y, x = grid(*patch.size)
    columns, rows = (np.broadcast_to(axis, patch.size).astype(np.float32, "C") for axis in (x + across, y + down))
    moved = cv2.remap(patch.pixels, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(moved, np.float32).reshape(patch.pixels.shape)
