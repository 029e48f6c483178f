"""The anchor refinement module (ARM), the transfer connection blocks (TCB) and the detection module (ODM)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pickglass.data.examples import Example
from pickglass.errors import PickglassError
from pickglass.models.backbones import Backbone
from pickglass.models.refinedet import Settings
from pickglass.models.refinedet.anchors import ASPECTS, anchors_of, decoded

STRIDES = (8, 16, 32, 64)
POOLED_LEVELS = (1, 2)
SQUEEZE = 8
# Nearly every anchor is on good cloth, so training starts from a 2% chance of a defect.
PRIOR_LOGIT = -4


class Stage(NamedTuple):
    """What ARM or ODM says of each anchor in each image."""

    anchors: Tensor
    offsets: Tensor
    # Whether it is a defect, and if so of which class. ARM has no classes.
    logits: Tensor
    class_logits: Tensor

    @property
    def boxes(self) -> Tensor:
        return decoded(self.offsets, self.anchors)


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs))


def _bottleneck(channels: int) -> nn.Sequential:
    narrow = max(channels // SQUEEZE, 4)
    return nn.Sequential(nn.Conv2d(channels, narrow, 1), nn.ReLU(), nn.Conv2d(narrow, channels, 1))


class ChannelAttention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weigh = nn.Sequential(_bottleneck(channels), nn.ReLU())

    def forward(self, level: Tensor) -> Tensor:
        return level * (self.weigh(level.mean((2, 3), True)) + self.weigh(level.amax((2, 3), True))).sigmoid()


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weigh = _bottleneck(channels)

    def forward(self, level: Tensor) -> Tensor:
        return level * self.weigh(level.mean((2, 3), True)).sigmoid()


class TransferBlock(nn.Module):
    def __init__(self, inputs: int, settings: Settings, is_top: bool) -> None:
        super().__init__()
        width = settings.channels
        self.across = nn.Sequential(_convolution(inputs, width), nn.ReLU(), _convolution(width, width))
        if settings.squeeze_excite:
            self.across.append(SqueezeExcite(width))
        self.enlarge = None if is_top else nn.ConvTranspose2d(width, width, 2, 2)
        self.blend = nn.Sequential(nn.ReLU(), _convolution(width, width), nn.ReLU())

    def forward(self, level: Tensor, above: Tensor | None) -> Tensor:
        level = self.across(level)
        if self.enlarge:
            level = level + self.enlarge(above)[:, :, : level.shape[2], : level.shape[3]]
        return self.blend(level)


class Predictor(nn.Module):
    """Four offsets, the logit of a defect, and `classes` more logits for each anchor of each level."""

    def __init__(self, channels: list[int], classes: int) -> None:
        super().__init__()
        self.values = 5 + classes
        layers = [nn.Conv2d(inputs, len(ASPECTS) * self.values, 3, padding=1) for inputs in channels]
        for layer in layers:
            nn.init.normal_(layer.weight, std=1e-3)
            layer.bias = nn.Parameter(torch.tensor([0.0] * 4 + [PRIOR_LOGIT] + [0] * classes).repeat(len(ASPECTS)))
        self.layers = nn.ModuleList(layers)

    def forward(self, levels: list[Tensor], anchors: Tensor) -> Stage:
        cells = [layer(level).permute(0, 2, 3, 1).flatten(1) for layer, level in zip(self.layers, levels, strict=True)]
        values = torch.cat(cells, 1).float().reshape(levels[0].shape[0], -1, self.values)
        return Stage(anchors, values[..., :4], values[..., 4], values[..., 5:])


class PooledClasses(nn.Module):
    """Class logits for each box: the mean of its cells' own, weighted by how much each cell has to say."""

    def __init__(self, inputs: int, classes: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.judge = nn.Conv2d(inputs, 1 + classes, 1)

    def forward(self, level: Tensor, boxes: Tensor) -> Tensor:
        cells = self.judge(level).float().permute(0, 2, 3, 1)
        say = cells[..., :1].sigmoid()
        cells = torch.cat([say, say * cells[..., 1:]], -1)
        rows, columns = (self._covered(boxes[..., axis::2], cells.shape[2 - axis]) for axis in (1, 0))
        by_column = (rows @ cells.flatten(2)).reshape(*columns.shape, -1)
        sums = (by_column * columns[..., None]).sum(2)
        return sums[..., 1:] / (sums[..., :1] + 1e-3)

    def _covered(self, spans: Tensor, cells: int) -> Tensor:
        """The share of each row, or column, that each span covers."""
        inside = (spans[..., None] / self.stride - torch.arange(cells, device=spans.device)).clamp(0, 1)
        return inside[..., 1, :] - inside[..., 0, :]


class RefineDet(nn.Module):
    def __init__(self, settings: Settings, classes: int, cloth: Sequence[Example]) -> None:
        super().__init__()
        self.anchor_cells = settings.anchor_cells
        self.backbone = Backbone(settings, cloth, settings.deepest_stride)
        wanted = [stride for stride in STRIDES if stride <= settings.deepest_stride]
        if self.backbone.strides[-len(wanted) :] != wanted:
            raise PickglassError(f"refinedet needs maps at strides {wanted}, which '{settings.backbone}' does not give")
        channels = self.backbone.channels[-len(wanted) :]
        self.extras = nn.ModuleList()
        while len(channels) < len(STRIDES):
            self.extras.append(nn.Sequential(_convolution(channels[-1], 2 * settings.channels, 2), nn.ReLU()))
            channels.append(2 * settings.channels)
        attention = ChannelAttention if settings.channel_attention else nn.Identity
        # Backbones give maps of very different magnitudes.
        self.attentions = nn.ModuleList(nn.Sequential(nn.BatchNorm2d(inputs), attention(inputs)) for inputs in channels)
        self.refinement = Predictor(channels, 0)
        self.transfers = nn.ModuleList(
            TransferBlock(inputs, settings, stride == STRIDES[-1])
            for inputs, stride in zip(channels, STRIDES, strict=True)
        )
        self.detection = Predictor([settings.channels] * len(STRIDES), classes)
        pooled = POOLED_LEVELS if settings.pool_classes else ()
        self.poolers = nn.ModuleList(PooledClasses(channels[level], classes, STRIDES[level]) for level in pooled)

    def stages(self, pixels: Tensor) -> tuple[Stage, Stage]:
        levels = self.backbone(pixels)
        for extra in self.extras:
            levels.append(extra(levels[-1]))
        levels = [attend(level) for attend, level in zip(self.attentions, levels[-len(STRIDES) :], strict=True)]
        grids = [
            anchors_of(level, stride, stride * self.anchor_cells) for level, stride in zip(levels, STRIDES, strict=True)
        ]
        refined = self.refinement(levels, torch.cat(grids).expand(pixels.shape[0], -1, -1))
        merged: list[Tensor] = []
        for transfer, level in reversed(list(zip(self.transfers, levels, strict=True))):
            merged.insert(0, transfer(level, merged[0] if merged else None))
        detected = self.detection(merged, refined.boxes.detach())
        opinions = [
            pool(levels[level], detected.anchors) for pool, level in zip(self.poolers, POOLED_LEVELS, strict=False)
        ]
        return refined, detected._replace(class_logits=sum(opinions, detected.class_logits))

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        refined, detected = self.stages(pixels)
        return detected.boxes, refined.logits, detected.logits, detected.class_logits.softmax(-1)
