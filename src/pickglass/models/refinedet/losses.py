"""Matching anchors to labelled boxes, and the losses of both stages."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou, generalized_box_iou_loss

from pickglass.models.refinedet.anchors import centres_and_sizes, encoded
from pickglass.models.refinedet.network import Stage
from pickglass.runtime.heads.box_network import LEAST_OBJECT_LOGIT

MATCHING_IOU = 0.5
NEGATIVES_A_POSITIVE = 3
ANCHORS_A_BOX = 12
BOX_WEIGHT = 2


class Truth(NamedTuple):
    """The labelled boxes of a whole batch."""

    images: Tensor
    boxes: Tensor
    classes: Tensor


class Matches(NamedTuple):
    """The anchors that answer for a box, and the box and class of each, in the order of `positive`."""

    positive: Tensor
    boxes: Tensor
    classes: Tensor


def _matches(stage: Stage, truth: Truth, claims_of: Callable[[Tensor, Tensor], Tensor]) -> Matches:
    """Each anchor goes to the box with the strongest claim on it, if any has one."""
    owners = torch.full(stage.anchors.shape[:2], -1, device=stage.anchors.device)
    for image in truth.images.unique():
        numbers = (truth.images == image).nonzero()[:, 0]
        claim, claimant = claims_of(truth.boxes[numbers], stage.anchors[image]).max(0)
        owners[image] = torch.where(claim > 0, numbers[claimant], -1)
    positive = owners >= 0
    return Matches(positive, truth.boxes[owners[positive]], truth.classes[owners[positive]])


def _overlapping(boxes: Tensor, anchors: Tensor) -> Tensor:
    overlaps = box_iou(boxes, anchors)
    is_best = functional.one_hot(overlaps.argmax(1), len(anchors))
    return overlaps * (overlaps >= MATCHING_IOU) + is_best


def _nearest(boxes: Tensor, anchors: Tensor) -> Tensor:
    """Every box gets as many anchors, so a speck or a thin line is taught as well as a square stain."""
    (centres, sizes), (anchor_centres, anchor_sizes) = centres_and_sizes(boxes), centres_and_sizes(anchors)
    apart = (centres[:, None] - anchor_centres) / (sizes[:, None] + anchor_sizes)
    nearness = box_iou(boxes, anchors) * (-4 * apart.square().sum(-1)).exp()
    return nearness * (nearness >= nearness.topk(ANCHORS_A_BOX).values[:, -1:])


def _multibox_loss(stage: Stage, truth: Truth, counted: Tensor) -> Tensor:
    """SSD's loss: cross-entropy on the positives and the hardest negatives, and smooth L1 on the offsets."""
    positive, boxes, classes = _matches(stage, truth, _overlapping)
    count = max(len(boxes), 1)
    # The logits are against good cloth, whose own logit is 0.
    surprises = -functional.pad(stage.logits, (1, 0)).log_softmax(-1)
    negatives = surprises[..., 0][counted & ~positive]
    hardest = negatives.topk(min(NEGATIVES_A_POSITIVE * count, len(negatives))).values
    wanted = encoded(boxes, stage.anchors[positive])
    misplacement = functional.smooth_l1_loss(stage.offsets[positive], wanted, reduction="sum")
    return (surprises[positive].gather(1, classes[:, None] + 1).sum() + hardest.sum() + misplacement) / count


def _quality_loss(stage: Stage, truth: Truth, counted: Tensor) -> Tensor:
    """A focal loss whose target is the IoU that the box reaches, and a generalised IoU loss on the box."""
    positive, boxes, classes = _matches(stage, truth, _nearest)
    given = stage.boxes[positive]
    quality = box_iou(given.detach(), boxes).diagonal()
    targets = torch.zeros_like(stage.logits)
    targets[positive] = functional.one_hot(classes, targets.shape[-1]) * quality[:, None]
    surprises = functional.binary_cross_entropy_with_logits(stage.logits, targets, reduction="none")
    focused = (surprises * (stage.logits.sigmoid() - targets).square())[counted | positive]
    return (focused.sum() + BOX_WEIGHT * generalized_box_iou_loss(given, boxes, "sum")) / max(len(boxes), 1)


LOSSES = {"multibox": _multibox_loss, "quality": _quality_loss}


def detection_loss(kind: str, refined: Stage, detected: Stage, truth: Truth, unlabelled: Tensor) -> Tensor:
    """Anchors on `unlabelled` pixels are neither right nor wrong, and ODM is spared ARM's easy negatives."""
    x, y = centres_and_sizes(refined.anchors[0])[0].long().T
    counted = ~unlabelled[:, y.clamp(max=unlabelled.shape[1] - 1), x.clamp(max=unlabelled.shape[2] - 1)]
    hard = refined.logits[..., 0] > LEAST_OBJECT_LOGIT
    any_defect = truth._replace(classes=torch.zeros_like(truth.classes))
    return LOSSES[kind](refined, any_defect, counted) + LOSSES[kind](detected, truth, counted & hard)
