"""The fine-tuned network, and the graph that serves it with its SVMs."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pickglass.data.examples import Example
from pickglass.errors import PickglassError
from pickglass.models.alexnet_svm import DEPTHS, Settings
from pickglass.models.backbones import Backbone
from pickglass.runtime.images import GREY_WEIGHTS
from pickglass.runtime.looks import Look

ALEXNET_SMALLEST_PX = 63
DROPOUT = 0.3


def pooled(stage: Tensor) -> Tensor:
    """Each channel's mean, which tells of the texture, and its peak, which tells of a small mark."""
    return torch.cat([stage.mean((2, 3)), stage.amax((2, 3))], 1).float()


class FineTuned(nn.Module):
    def __init__(self, settings: Settings, classes: int, cloth: Sequence[Example]) -> None:
        super().__init__()
        if settings.backbone == "alexnet" and settings.input_px < ALEXNET_SMALLEST_PX:
            raise PickglassError(f"alexnet needs an `input_px` of {ALEXNET_SMALLEST_PX} or more")
        self.backbone = Backbone(settings, cloth)
        if len(self.backbone.channels) < DEPTHS:
            raise PickglassError(f"alexnet-svm needs a backbone of {DEPTHS} stages; '{settings.backbone}' has fewer")
        self.use_colour = settings.use_colour
        self.summary = nn.Flatten() if settings.hidden_units else pooled
        last = self.backbone(torch.zeros(1, 1, settings.input_px, settings.input_px))[-1]
        width = self.summary(last).shape[1]
        hidden = (
            [nn.Linear(width, settings.hidden_units), nn.ReLU()] if settings.hidden_units else [nn.LayerNorm(width)]
        )
        self.softmax_head = nn.Sequential(
            *hidden, nn.Dropout(DROPOUT), nn.Linear(settings.hidden_units or width, classes)
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The softmax head's logits, and the map at each depth."""
        if not self.use_colour and pixels.shape[1] == len(GREY_WEIGHTS):
            pixels = (pixels * pixels.new_tensor(GREY_WEIGHTS)[:, None, None]).sum(1, keepdim=True)
        stages = self.backbone(pixels)
        return self.softmax_head(self.summary(stages[-1])), stages[:DEPTHS]


class Graders(nn.Module):
    """Gives every grader's logits, then the mean activation at each depth."""

    def __init__(self, network: FineTuned, svms: Sequence[nn.Module], looks: Sequence[Look]) -> None:
        super().__init__()
        self.network = network
        self.svms = nn.ModuleList(svms)
        self.looks = looks

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        logits, stages = zip(*(self._look(pixels, look) for look in self.looks), strict=True)
        return torch.stack(logits).mean(0), *(stage.abs().mean(1) for stage in stages[0])

    def _look(self, pixels: Tensor, look: Look) -> tuple[Tensor, list[Tensor]]:
        if axes := [2] * look.upside_down + [3] * look.mirrored:
            pixels = pixels.flip(axes)
        logits, stages = self.network(pixels.transpose(2, 3) if look.transposed else pixels)
        margins = [svm(pooled(stage)) for svm, stage in zip(self.svms, stages, strict=True)]
        return torch.stack([logits, *margins], 1), stages
