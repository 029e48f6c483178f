"""Pretrained feature extractors: torchvision's AlexNet, or any convolutional network that timm has."""

from itertools import pairwise
from pathlib import Path
from pickle import UnpicklingError

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.models import AlexNet_Weights, alexnet

from pickglass.errors import PickglassError, listing
from pickglass.models.transfer import Transfer
from pickglass.runtime.prepare import EVEN_LEVEL

# ImageNet's standard deviation in grey levels. Its mean is near the level of evened cloth.
IMAGENET_SPREAD = 58
ALEXNET_STAGE_ENDS = (3, 6, 8, 10, 13)
ALEXNET_STRIDES = [8, 16, 16, 16, 32]
PROBE_PX = 96


class _AlexNetStages(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = alexnet().features

    def forward(self, signal: Tensor) -> list[Tensor]:
        maps = []
        for start, stop in pairwise((0, *ALEXNET_STAGE_ENDS)):
            maps.append(signal := self.features[start:stop](signal))
        return maps


class Backbone(nn.Module):
    """Takes grey or RGB pixels from 0 to 255, and gives the map of each stage down to `deepest_stride`."""

    def __init__(self, settings: Transfer, deepest_stride: int = 32) -> None:
        super().__init__()
        if settings.backbone == "alexnet":
            self.stages, self.strides = _AlexNetStages(), ALEXNET_STRIDES
        else:
            self.stages, self.strides = _timm_stages(settings.backbone, deepest_stride)
        if settings.weights == "pretrained":
            _load(self.stages, _download(settings.backbone), "the download")
        elif settings.weights != "random":
            _load(self.stages, _read(Path(settings.weights).expanduser()), settings.weights)
        maps = self.eval()(torch.zeros(1, 3, PROBE_PX, PROBE_PX))
        self.channels = [int(stage.shape[1]) for stage in maps]
        if settings.frozen_stages:
            self._freeze_up_to(maps[: settings.frozen_stages][-1])

    def _freeze_up_to(self, stage: Tensor) -> None:
        """Networks name their layers in many ways, but a stage's layers are those that its gradient reaches."""
        weights = list(self.parameters())
        for weight, gradient in zip(weights, torch.autograd.grad(stage.sum(), weights, allow_unused=True), strict=True):
            weight.requires_grad = gradient is None

    def forward(self, pixels: Tensor) -> list[Tensor]:
        signal = ((pixels - EVEN_LEVEL) / IMAGENET_SPREAD).expand(-1, 3, -1, -1)
        return list(self.stages(signal.contiguous(memory_format=torch.channels_last)))


def _timm_stages(name: str, deepest_stride: int) -> tuple[nn.Module, list[int]]:
    if not timm.is_model(name):
        raise PickglassError(f"unknown backbone '{name}'; give alexnet, or a timm name such as resnet18.tv_in1k")
    try:
        with torch.device("meta"):
            strides = timm.create_model(name, features_only=True).feature_info.reduction()
    except RuntimeError as error:
        raise PickglassError(f"the backbone '{name}' cannot be used: {error}") from None
    strides = [stride for stride in strides if stride <= deepest_stride]
    if len(set(strides)) < 2:
        raise PickglassError(f"the backbone '{name}' has no maps of several sizes; choose a convolutional network")
    return timm.create_model(name, features_only=True, out_indices=range(len(strides))), strides


def _download(name: str) -> dict[str, Tensor]:
    try:
        if name == "alexnet":
            return dict(AlexNet_Weights.IMAGENET1K_V1.get_state_dict(check_hash=True, weights_only=True))
        return timm.create_model(name, pretrained=True, features_only=True).state_dict()
    # Each download library has its own family of errors.
    except Exception as error:
        raise PickglassError(
            f"the pretrained weights of '{name}' could not be fetched ({error}). "
            "Set `weights` to a file that holds them, or to `random` to train from nothing"
        ) from None


def _read(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise PickglassError(f"the weights file {path} does not exist; give a file, `pretrained` or `random`")
    try:
        state = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except (SafetensorError, UnpicklingError, RuntimeError, EOFError, LookupError):
        state = None
    if not isinstance(state, dict):
        raise PickglassError(f"{path} is not a safetensors file, or a torch file of nothing but named tensors")
    return state


def _load(stages: nn.Module, state: dict[str, Tensor], source: str) -> None:
    """Fill every weight, or refuse. Layers past the last stage may be in `state` or not."""
    # timm's feature extractors turn some of the dots in a name into underscores.
    given = {str(name).replace(".", "_"): tensor for name, tensor in state.items()}
    wanted = {name: tensor for name, tensor in stages.state_dict().items() if "num_batches_tracked" not in name}
    found = {name: given.get(name.replace(".", "_")) for name in wanted}
    if unfit := [name for name, tensor in wanted.items() if getattr(found[name], "shape", None) != tensor.shape]:
        raise PickglassError(f"{source} does not fit the backbone. Missing, or of another shape:{listing(unfit, 5)}")
    stages.load_state_dict(found, strict=False)
