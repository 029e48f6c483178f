"""Anchors, and boxes as offsets from them. A box is its corners: left, top, right, bottom."""

import torch
from torch import Tensor

ASPECTS = (0.5, 1, 2)
# SSD's units, which give the offsets of a box's centre and of its size a like spread.
CENTRE_UNIT, SIZE_UNIT = 0.1, 0.2
MOST_LOG_GROWTH = 4


def anchors_of(level: Tensor, stride: int, side: float) -> Tensor:
    """An anchor of each aspect for each cell of a level's map, row by row."""
    rows, columns = ((torch.arange(cells, device=level.device) + 0.5) * stride for cells in level.shape[2:])
    y, x = torch.meshgrid(rows, columns, indexing="ij")
    halves = torch.tensor([[aspect**0.5, aspect**-0.5] for aspect in ASPECTS], device=level.device) * side / 2
    return (torch.stack([x, y, x, y], -1)[:, :, None] + torch.cat([-halves, halves], 1)).reshape(-1, 4)


def centres_and_sizes(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]


def decoded(offsets: Tensor, anchors: Tensor) -> Tensor:
    centres, sizes = centres_and_sizes(anchors)
    centres = centres + CENTRE_UNIT * offsets[..., :2] * sizes
    halves = sizes * (SIZE_UNIT * offsets[..., 2:]).clamp(-MOST_LOG_GROWTH, MOST_LOG_GROWTH).exp() / 2
    return torch.cat([centres - halves, centres + halves], -1)


def encoded(boxes: Tensor, anchors: Tensor) -> Tensor:
    (centres, sizes), (anchor_centres, anchor_sizes) = centres_and_sizes(boxes), centres_and_sizes(anchors)
    shifts = (centres - anchor_centres) / anchor_sizes / CENTRE_UNIT
    return torch.cat([shifts, (sizes / anchor_sizes).log() / SIZE_UNIT], -1)
