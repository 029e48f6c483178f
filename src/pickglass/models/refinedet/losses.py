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
QUALITY_WEIGHT, BOX_WEIGHT = 2, 2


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
    matches = _matches(stage, truth, _overlapping)
    positive, boxes, _ = matches
    surprises = functional.binary_cross_entropy_with_logits(stage.logits, positive.float(), reduction="none")
    negatives = surprises[counted & ~positive]
    hardest = negatives.topk(min(NEGATIVES_A_POSITIVE * max(len(boxes), 1), len(negatives))).values
    wanted = encoded(boxes, stage.anchors[positive])
    misplacement = functional.smooth_l1_loss(stage.offsets[positive], wanted, reduction="sum")
    return _with_classes(surprises[positive].sum() + hardest.sum() + misplacement, stage, matches)


def _quality_loss(stage: Stage, truth: Truth, counted: Tensor) -> Tensor:
    """A focal loss whose target is the IoU that the box reaches, and a generalised IoU loss on the box."""
    matches = _matches(stage, truth, _nearest)
    positive, boxes, _ = matches
    predicted = stage.boxes
    given = predicted[positive]
    # A box that fits is not wrong for being unmatched. Calling it so would halve the score of every sure defect.
    targets = torch.zeros_like(stage.logits)
    for image, box in zip(truth.images, truth.boxes, strict=True):
        fits = box_iou(box[None], predicted[image].detach())[0]
        targets[image] = targets[image].maximum(fits * (fits >= MATCHING_IOU))
    targets[positive] = box_iou(given.detach(), boxes).diagonal()
    surprises = functional.binary_cross_entropy_with_logits(stage.logits, targets, reduction="none")
    focused = (surprises * (stage.logits.sigmoid() - targets).square())[counted | positive]
    misplacement = generalized_box_iou_loss(given, boxes, "sum")
    return _with_classes(QUALITY_WEIGHT * focused.sum() + BOX_WEIGHT * misplacement, stage, matches)


def _with_classes(loss: Tensor, stage: Stage, matches: Matches) -> Tensor:
    """Add the positives' class loss, if the stage has classes, and divide by their count."""
    if stage.class_logits.shape[-1]:
        loss = loss + functional.cross_entropy(stage.class_logits[matches.positive], matches.classes, reduction="sum")
    return loss / max(len(matches.classes), 1)


LOSSES = {"multibox": _multibox_loss, "quality": _quality_loss}


def detection_loss(kind: str, refined: Stage, detected: Stage, truth: Truth, unlabelled: Tensor) -> Tensor:
    """Anchors on `unlabelled` pixels are neither right nor wrong, and ODM is spared ARM's easy negatives."""
    x, y = centres_and_sizes(refined.anchors[0])[0].long().T
    counted = ~unlabelled[:, y.clamp(max=unlabelled.shape[1] - 1), x.clamp(max=unlabelled.shape[2] - 1)]
    hard = refined.logits > LEAST_OBJECT_LOGIT
    return LOSSES[kind](refined, truth, counted) + LOSSES[kind](detected, truth, counted & hard)
