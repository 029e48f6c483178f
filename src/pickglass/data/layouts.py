"""Reading a folder as people lay it out: plain, good/ and defect/, MVTec, a folder a class, or label files."""

import re
from collections import defaultdict
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from pickglass.data import annotations
from pickglass.data.manifest import DEFECT, FLOOR, Sample, SplitName
from pickglass.data.masks import read_mask
from pickglass.errors import PickglassError, listing
from pickglass.progress import tracked_map
from pickglass.runtime.images import SUFFIXES, find_files, read_image
from pickglass.runtime.result import GOOD

SPLIT_FOLDERS: dict[SplitName, str] = {
    "test": r"test(ing)?(\d{4})?",
    "validation": r"val(id|idation)?(\d{4})?",
    "train": r"train(ing)?(\d{4})?",
}
IMAGE_FOLDERS = r"images?|imgs?|jpegimages"
MASK_FOLDERS = r"ground[ _-]?truth|gt|masks?|mask[ _-]images|labels|annotations"
GOOD_FOLDERS = r"good|ok|normal|(no|non)[ _-]?defect(s|ive)?([ _-]images)?|defect[ _-]?free"
DEFECT_FOLDERS = r"defect(s|ive)?([ _-]images)?|bad|ng|nok"
MASK_ENDING = re.compile(r"[ _.-](mask|gt)[ _-]?\d*$", re.IGNORECASE)
# What exporters, tilers and file managers add to the name of the photograph that a file came from.
COPY_ENDING = re.compile(
    r"(\.rf\.\w+| - (copy|副本)|[ _-]copy( \d+)?|[ _-](patch|tile|crop|aug|flip|rot)[\d_-]*"
    r"|[_-][rx]\d+[_-]?[cy]\d+)+( \(\d+\))?$",
    re.IGNORECASE,
)


def _is(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, name, re.IGNORECASE) is not None


def _split_named(*folders: str) -> SplitName | None:
    return next((split for split, form in SPLIT_FOLDERS.items() if any(_is(form, f) for f in folders)), None)


def is_test_folder(folder: Path) -> bool:
    """A test split, or its folder of images or of good ones."""
    folder = folder.resolve()
    inner = _is(f"{GOOD_FOLDERS}|{IMAGE_FOLDERS}", folder.name)
    return _split_named((folder.parent if inner else folder).name) == "test"


def is_good_for_want_of_labels(sample: Sample) -> bool:
    return sample.label == GOOD and not any(_is(GOOD_FOLDERS, folder) for folder in sample.path.split("/")[:-1])


@dataclass(frozen=True)
class _File:
    path: Path
    split: SplitName | None
    is_mask: bool
    # The folders above it that say something about the cloth.
    groups: tuple[str, ...]

    @classmethod
    def at(cls, path: Path, root: Path) -> "_File":
        folders = path.relative_to(root).parts[:-1]
        is_mask = any(_is(MASK_FOLDERS, folder) for folder in folders) or bool(MASK_ENDING.search(path.stem))
        structural = "|".join([IMAGE_FOLDERS, MASK_FOLDERS, *SPLIT_FOLDERS.values()])
        return cls(path, _split_named(*folders), is_mask, tuple(f for f in folders if not _is(structural, f)))

    @property
    def good_depth(self) -> int | None:
        return next((depth for depth, group in enumerate(self.groups) if _is(GOOD_FOLDERS, group)), None)


def scan(root: Path, *, with_test: bool = True) -> tuple[list[Sample], list[str]]:
    """The folder's images, and the masks and label files that belong to none of them."""
    if not root.is_dir():
        raise PickglassError(f"{root} is not a folder")
    samples, orphans = _scan(root, with_test)
    if find_files(root / FLOOR):
        for sample in _scan(root / FLOOR, with_test=False)[0]:
            paths = {"path": f"{FLOOR}/{sample.path}", "masks": [f"{FLOOR}/{mask}" for mask in sample.masks]}
            samples.append(sample.model_copy(update=paths | {"split": sample.split or "train"}))
    return samples, orphans


def _scan(root: Path, with_test: bool) -> tuple[list[Sample], list[str]]:
    found = find_files(root, SUFFIXES | annotations.SUFFIXES)
    files = [_File.at(path, root) for path in found if not path.is_relative_to(root / FLOOR)]
    pictures = [file for file in files if file.path.suffix.lower() in SUFFIXES]
    images = [file for file in pictures if not file.is_mask]
    masks, orphans = _match_masks(images, [file for file in pictures if file.is_mask])
    every_image = [image.path for image in images]
    if not with_test:
        images, files = ([file for file in group if file.split != "test"] for group in (images, files))
    if not images:
        where = "" if with_test else " outside a test folder"
        raise PickglassError(f"{root} has no PNG, JPEG, BMP, TIFF or WebP images{where}")
    label_files = [file.path for file in files if file.path.suffix.lower() in annotations.SUFFIXES]
    boxes = annotations.Annotations(root, label_files, every_image)
    labels = _folder_labels(root, images, has_boxes=bool(boxes), has_masks=bool(masks))

    def describe(image: _File) -> Sample:
        sample = Sample(
            path=image.path.relative_to(root).as_posix(),
            label=labels[image] or GOOD,
            split=image.split,
            source=COPY_ENDING.sub("", image.path.stem),
        )
        try:
            pixels = read_image(image.path)
            sample.digest = sha256(str(pixels.shape).encode() + pixels.tobytes()).hexdigest()[:16]
            sample.regions = boxes.regions(image.path, pixels.shape[1], pixels.shape[0])
            marking = [mask for mask in masks.get(image, []) if read_mask(mask).any()]
            sample.masks = [mask.relative_to(root).as_posix() for mask in marking]
        except PickglassError as error:
            sample.problem = str(error)
        if sample.label == GOOD and (sample.regions or sample.masks):
            sample.label = sample.regions[0].label if sample.regions else DEFECT
        return sample

    samples = tracked_map(describe, images, "Reading images")
    return samples, [path.relative_to(root).as_posix() for path in orphans + boxes.orphans]


def _match_masks(images: list[_File], masks: list[_File]) -> tuple[dict[_File, list[Path]], list[Path]]:
    by_stem = defaultdict(list)
    for image in images:
        by_stem[image.path.stem].append(image)
    matched, orphans = defaultdict(list), []
    for mask in masks:
        owners = [
            image
            for image in by_stem.get(MASK_ENDING.sub("", mask.path.stem), [])
            if mask.split in (None, image.split) and mask.groups in ((), image.groups)
        ]
        owners = [image for image in owners if image.good_depth is None] or owners
        if len(owners) > 1:
            names = listing([str(image.path) for image in owners])
            raise PickglassError(f"{mask.path} fits several images; give them different names:{names}")
        if owners:
            matched[owners[0]].append(mask.path)
        else:
            orphans.append(mask.path)
    return matched, orphans


def _folder_labels(root: Path, images: list[_File], has_boxes: bool, has_masks: bool) -> dict[_File, str | None]:
    """The class that each image's folder gives it. None leaves it to its masks and label files."""
    depths = {depth for image in images if (depth := image.good_depth) is not None}
    depth = min(depths, default=0)
    several_folders = len({image.groups for image in images}) > 1

    def label(image: _File) -> str | None:
        if image.good_depth is not None:
            return GOOD
        if (depths or (has_masks and not has_boxes)) and len(image.groups) > depth:
            return DEFECT if _is(DEFECT_FOLDERS, image.groups[depth]) else image.groups[depth]
        if any(_is(DEFECT_FOLDERS, group) for group in (root.resolve().name, *image.groups)):
            return DEFECT
        if several_folders and not has_boxes and not has_masks:
            raise PickglassError(
                f"cannot tell whether {image.path} is good cloth. Put good images under a folder named "
                "good, and the others under defect or a folder for each class"
            )
        return None

    return {image: label(image) for image in images}
