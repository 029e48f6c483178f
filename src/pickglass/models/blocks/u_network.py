"""The U-shaped network of `unet` and `udcae`."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pickglass.models.blocks.shape import UShape


def _layer(inputs: int, outputs: int, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=dilation, dilation=dilation, bias=False)
    if dilation > 1:
        # In a small crop the outer taps see only padding. Starting at 0, they add no noise to a large frame.
        with torch.no_grad():
            convolution.weight[:, :, ::2] = convolution.weight[:, :, :, ::2] = 0
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Stage(nn.Module):
    """Two convolutions. With `reuse_input`, the second also takes what the first took."""

    def __init__(
        self, inputs: int, outputs: int, *, reuse_input: bool = False, dilations: tuple[int, int] = (1, 1)
    ) -> None:
        super().__init__()
        self.reuse_input = reuse_input
        self.first = _layer(inputs, outputs, dilations[0])
        self.second = _layer(outputs + reuse_input * inputs, outputs, dilations[1])

    def forward(self, features: Tensor) -> Tensor:
        middle = self.first(features)
        return self.second(torch.cat([middle, features.to(middle.dtype)], 1) if self.reuse_input else middle)


class UNetwork(nn.Module):
    """Takes pixels from 0 to 255, and gives `outputs` channels of the same size."""

    def __init__(
        self,
        shape: UShape,
        levels: tuple[float, float],
        inputs: int,
        outputs: int,
        *,
        input_links: bool = False,
        output_links: bool = False,
    ) -> None:
        super().__init__()
        self.cell_px = shape.cell_px
        self.mean, self.spread = levels
        *widths, bottom = (shape.width << level for level in range(shape.poolings + 1))
        self.down = nn.ModuleList(
            _Stage(above, width, reuse_input=input_links)
            for above, width in zip([inputs * shape.cell_px**2, *widths], widths, strict=False)
        )
        self.bottom = _Stage(widths[-1], bottom, dilations=shape.bottom_dilations)
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in widths)
        # The stage below the last already reaches it by way of `enlarge`.
        linked = range(2, shape.poolings) if output_links else ()
        self.links = nn.ModuleDict(
            {str(level): nn.ConvTranspose2d(widths[level], widths[0], 1 << level, 1 << level) for level in linked}
        )
        self.up = nn.ModuleList(
            _Stage((2 if level else 2 + len(linked)) * width, width) for level, width in enumerate(widths)
        )
        self.last = nn.Conv2d(widths[0], outputs * shape.cell_px**2, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        features = functional.pixel_unshuffle((pixels - self.mean) / self.spread, self.cell_px)
        features = features.contiguous(memory_format=torch.channels_last)
        skips = []
        for stage in self.down:
            skips.append(stage(features))
            features = functional.max_pool2d(skips[-1], 2)
        features = self.bottom(features)
        linked: list[Tensor] = []
        for level in reversed(range(len(skips))):
            joined = [self.enlarge[level](features), skips[level], *([] if level else linked)]
            features = self.up[level](torch.cat(joined, 1))
            if str(level) in self.links:
                linked.append(self.links[str(level)](features))
        return functional.pixel_shuffle(self.last(features), self.cell_px).float()
