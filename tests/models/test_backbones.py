from fractions import Fraction

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from torchvision.models import AlexNet_Weights, alexnet

from pickglass.data.examples import Example
from pickglass.errors import PickglassError
from pickglass.models.backbones import IMAGENET_MEAN, IMAGENET_SPREAD, Backbone
from pickglass.models.transfer import Transfer

PIXELS = 255 * torch.rand(1, 3, 96, 128, generator=torch.Generator().manual_seed(0))
NORMALISED = (PIXELS - torch.tensor(IMAGENET_MEAN)[:, None, None]) / torch.tensor(IMAGENET_SPREAD)[:, None, None]


def backbone(**settings):
    return Backbone(Transfer(stretch_contrast=False, **settings), [])


def test_alexnet_from_a_file_gives_torchvisions_features(tmp_path):
    source = alexnet().features
    torch.save(source.state_dict(prefix="features."), tmp_path / "alexnet.pth")
    stages = backbone(backbone="alexnet", weights=str(tmp_path / "alexnet.pth"))(PIXELS)
    assert [stage.shape[1] for stage in stages] == [64, 192, 384, 256, 256]
    assert torch.allclose(stages[-1], source(NORMALISED), atol=1e-5)


def test_a_whole_timm_classifier_loads_from_safetensors(tmp_path):
    source = timm.create_model("convnext_atto").eval()
    save_file(source.state_dict(), tmp_path / "atto.safetensors")
    loaded = backbone(weights=str(tmp_path / "atto.safetensors"))
    assert loaded.strides == [4, 4, 8, 16, 32]
    assert torch.allclose(loaded(PIXELS)[-1], source.forward_features(NORMALISED), atol=1e-4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (b"", "not a safetensors file"),
        (b"not weights", "not a safetensors file"),
        ({"stem.0.weight": Fraction(1, 2)}, "nothing but named tensors"),
        ({"stem.0.weight": torch.zeros(1)}, "does not fit the backbone"),
    ],
)
def test_bad_weights_are_refused(tmp_path, content, message):
    path = tmp_path / "weights.pth"
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif content:
        torch.save(content, path)
    with pytest.raises(PickglassError, match=message):
        backbone(weights=str(path))


def test_a_failed_download_is_no_random_start(monkeypatch):
    def offline(*args, **options):
        raise OSError("no route")

    monkeypatch.setattr(AlexNet_Weights, "get_state_dict", offline)
    with pytest.raises(PickglassError, match=r"could not be fetched \(no route\)"):
        backbone(backbone="alexnet")


@pytest.mark.parametrize("name", ["resnet19", "vit_tiny_patch16_224"])
def test_unusable_backbones_are_named(name):
    with pytest.raises(PickglassError, match=name):
        backbone(backbone=name, weights="random")


def test_only_the_first_stages_freeze():
    weights = backbone(backbone="resnet10t", weights="random", frozen_stages=2).stages.named_parameters()
    assert {name.split(".")[0] for name, weight in weights if not weight.requires_grad} == {"conv1", "bn1", "layer1"}


def test_stretching_brings_out_the_grain_and_holds_back_black():
    cloth = np.random.default_rng(0).normal(100, 4, (64, 64)).astype(np.uint8)
    levels = Backbone(Transfer(weights="random"), [Example("cloth", cloth, "good", None)]).levels
    assert 0.4 < levels(torch.tensor(cloth).float()[None, None]).std() < 1
    assert -4 < levels(torch.zeros(1, 1, 1, 1)).min() < -2


def test_the_card_does_not_record_the_folder_of_a_weights_file():
    here, there = (Transfer(weights=f"{folder}/vgg.pth").model_dump(mode="json") for folder in ("/a", "b/c"))
    assert here == there
