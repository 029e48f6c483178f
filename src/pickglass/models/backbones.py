"""Pretrained feature extractors: torchvision's AlexNet, or any convolutional network that timm has."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import timm
import torch
from huggingface_hub import try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.models import AlexNet_Weights, alexnet

from pickglass.data.examples import Example
from pickglass.errors import PickglassError, listing
from pickglass.models.transfer import Transfer
from pickglass.sampling import evenly

IMAGENET_MEAN, IMAGENET_SPREAD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)
MOST_MEASURED_IMAGES = 200
ALEXNET_STAGE_ENDS = (3, 6, 8, 10, 13)
ALEXNET_STRIDES = [8, 16, 16, 16, 32]
PROBE_PX = 96
DROP_PATH = 0.1


class _ImageNetLevels(nn.Module):
    def forward(self, pixels: Tensor) -> Tensor:
        mean, spread = (pixels.new_tensor(values)[:, None, None] for values in (IMAGENET_MEAN, IMAGENET_SPREAD))
        return (pixels - mean) / spread


class _StretchedLevels(nn.Module):
    """Cloth has a tenth of a photograph's contrast, but a black border or a hole may have all of it."""

    def __init__(self, cloth: Sequence[Example]) -> None:
        super().__init__()
        images = [example.pixels.ravel() for example in evenly(cloth, MOST_MEASURED_IMAGES)]
        rng = np.random.default_rng(0)
        values = np.concatenate([rng.choice(image, 2000) for image in images])
        self.level = float(np.median(values))
        self.spread = 2 * max(float(np.median(np.abs(values - self.level))), 1)

    def forward(self, pixels: Tensor) -> Tensor:
        signal = (pixels - self.level) / self.spread
        # The inverse hyperbolic sine, which the exporter lacks.
        return (signal.sign() * (signal.abs() + (signal.square() + 1).sqrt()).log()).expand(-1, 3, -1, -1)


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

    def __init__(self, settings: Transfer, cloth: Sequence[Example], deepest_stride: int = 32) -> None:
        super().__init__()
        self.levels = _StretchedLevels(cloth) if settings.stretch_contrast else _ImageNetLevels()
        self.stages: nn.Module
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
        for layer in self.modules():
            if settings.freeze_depthwise and isinstance(layer, nn.Conv2d) and layer.groups == layer.in_channels > 1:
                layer.requires_grad_(False)

    def _freeze_up_to(self, stage: Tensor) -> None:
        """Networks name their layers in many ways, but a stage's layers are those that its gradient reaches."""
        weights = list(self.parameters())
        for weight, gradient in zip(weights, torch.autograd.grad(stage.sum(), weights, allow_unused=True), strict=True):
            weight.requires_grad = gradient is None

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return list(self.stages(self.levels(pixels).contiguous(memory_format=torch.channels_last)))


def _timm_stages(name: str, deepest_stride: int) -> tuple[nn.Module, list[int]]:
    if not timm.is_model(name):
        raise PickglassError(f"unknown backbone '{name}'; give alexnet, or a timm name such as resnet18.tv_in1k")
    try:
        with torch.device("meta"):
            outline: Any = timm.create_model(name, features_only=True)
    except RuntimeError as error:
        raise PickglassError(f"the backbone '{name}' cannot be used: {error}") from None
    strides = [stride for stride in outline.feature_info.reduction() if stride <= deepest_stride]
    if len(set(strides)) < 2:
        raise PickglassError(f"the backbone '{name}' has no maps of several sizes; choose a convolutional network")
    create = partial(timm.create_model, name, features_only=True, out_indices=range(len(strides)))
    try:
        stages: Any = create(drop_path_rate=DROP_PATH)
    except TypeError:
        # It has no residual blocks to drop.
        stages = create()
    if strides[0] > 2 and hasattr(stages, "return_layers"):
        # A network that starts from patches, as ConvNeXt does, lists no stem. Counting it gives the usual five stages.
        stages.return_layers.setdefault(next(iter(stages)), "stem")
        strides = [strides[0], *strides][-len(stages.return_layers) :]
    return stages, strides


def _download(name: str) -> dict[str, Tensor]:
    source = {}
    try:
        if name == "alexnet":
            return dict(AlexNet_Weights.IMAGENET1K_V1.get_state_dict(check_hash=True, weights_only=True))
        # Left alone, the hub's client asks for a newer file even when it has one.
        repository = getattr(timm.get_pretrained_cfg(name), "hf_hub_id", None)
        if repository and isinstance(cached := try_to_load_from_cache(repository, "model.safetensors"), str):
            source = {"file": cached}
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source, features_only=True).state_dict()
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
