"""Boxes and polygons from YOLO, COCO, Pascal VOC and LabelMe files."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree import ElementTree

import cv2
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from pickglass.data.manifest import Region
from pickglass.data.orientation import Turn
from pickglass.errors import PickglassError
from pickglass.runtime.geometry import Box

SUFFIXES = {".txt", ".xml", ".json"}
MAX_LABELS = 1000
MAX_FILE_BYTES = 256 << 20
# Labelling tools let a box slip this share of the image's size past its border.
OVERHANG = 0.1
CLASS_LISTS = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names")

Point = tuple[float, float]


@dataclass(frozen=True)
class Shape:
    """Two opposite corners, or a polygon."""

    label: str
    points: Sequence[Point]
    # YOLO gives shares of the image's size.
    relative: bool = False
    # The image's width and height, where the label file states them.
    drawn_on: tuple[int, int] | None = None

    def fitted(self, turn: Turn) -> "Shape":
        if self.drawn_on is None or self.drawn_on == turn.size:
            return self
        if not turn.explains(*self.drawn_on):
            drawn, upright = (f"{width}×{height}" for width, height in (self.drawn_on, turn.size))
            raise ValueError(f"they were drawn on an image of {drawn}, but {turn.image} is {upright}")
        return replace(self, points=[turn.point(float(x), float(y)) for x, y in self.points])

    def region(self, width: int, height: int) -> Region:
        label = " ".join(self.label.split())
        if label in ("", "None") or not label.isprintable():
            raise ValueError(f"a label's class, {self.label!r:.40}, is not a name")
        scale_x, scale_y = (width, height) if self.relative else (1, 1)
        points = tuple((float(x) * scale_x, float(y) * scale_y) for x, y in self.points)
        xs, ys = zip(*points, strict=True)
        slack = max(OVERHANG * max(width, height), 2)
        inside = all(-slack <= x <= width + slack and -slack <= y <= height + slack for x, y in points)
        left, top = min(max(min(xs), 0), width - 1), min(max(min(ys), 0), height - 1)
        if not inside or len(points) < 2:
            raise ValueError(f"a '{self.label}' label does not lie in the {width}×{height} image")
        box = Box.between(left, top, max(max(xs), round(left) + 1), max(max(ys), round(top) + 1))
        return Region(box.within(Box(0, 0, width, height)), label, points if len(points) > 2 else ())


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise PickglassError(f"{path} is past the limit of {MAX_FILE_BYTES >> 20} MB for a label file")
    try:
        yield
    except UnicodeError:
        raise PickglassError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except KeyError as error:
        raise PickglassError(f"{path} cannot be read as labels: {error} is missing") from None
    except (ValueError, TypeError, AttributeError, RecursionError, SyntaxError, YAMLError) as error:
        raise PickglassError(f"{path} cannot be read as labels: {error}") from None


def _shared_folders(first: Path, second: Path) -> int:
    return len(set(first.parent.parts) & set(second.parent.parts))


class Annotations:
    """The label files of one folder. A file of one image's labels has that image's stem."""

    def __init__(self, root: Path, files: list[Path], images: list[Path]) -> None:
        self._root = root
        by_stem = defaultdict(list)
        for image in images:
            by_stem[image.stem].append(image)
        self._own_file: dict[Path, Path] = {}
        self._listed: dict[Path, tuple[Path, list[Shape]]] = {}
        self.orphans: list[Path] = []
        cocos: list[Path] = []
        for file in files:
            if file.stem in by_stem:
                self._own_file[max(by_stem[file.stem], key=lambda i: _shared_folders(i, file))] = file
            elif file.suffix.lower() == ".json":
                listed = self._coco(file)
                for name, shapes in listed.items():
                    if matches := by_stem.get(PureWindowsPath(name).stem):
                        nearest = max(matches, key=lambda i: _shared_folders(i, file.parent / name))
                        self._listed[nearest] = file, shapes
                cocos += [file] * any(listed.values())
            elif file.parent.name.lower() in ("labels", "annotations") and file.name not in CLASS_LISTS:
                self.orphans.append(file)
        # Every image would pass for good cloth.
        if cocos and not self:
            raise PickglassError(f"{cocos[0]} labels none of the images in {root}; were they renamed?")

    def __bool__(self) -> bool:
        return bool(self._own_file or self._listed)

    def regions(self, image: Path, width: int, height: int) -> list[Region]:
        file, shapes = self._listed.get(image, (self._own_file.get(image), None))
        if file is None:
            return []
        with _reading(file):
            if shapes is None:
                shapes = {".txt": self._yolo, ".xml": _voc, ".json": _labelme}[file.suffix.lower()](file)
            if len(shapes) > MAX_LABELS:
                raise ValueError(f"{image.name} has {len(shapes)} labels, past the limit of {MAX_LABELS}")
            turn = Turn(image, width, height)
            return [shape.fitted(turn).region(width, height) for shape in shapes]

    @cached_property
    def _yolo_classes(self) -> dict[int, str]:
        # A split's folder, given by itself, keeps its class list one folder up.
        folders = [self._root, *sorted({file.parent for file in self._own_file.values()}), self._root.parent]
        path = next((at / name for at in folders for name in CLASS_LISTS if (at / name).is_file()), None)
        if path is None:
            return {}
        with _reading(path):
            if path.suffix in (".yaml", ".yml"):
                names = YAML(typ="safe", pure=True).load(path.read_bytes())["names"]
            else:
                names = path.read_text(encoding="utf-8-sig").strip().splitlines()
            numbered = names.items() if isinstance(names, dict) else enumerate(names)
            return {int(number): str(name).strip() for number, name in numbered}

    def _yolo(self, file: Path) -> list[Shape]:
        shapes = []
        for number, line in enumerate(file.read_text(encoding="utf-8-sig").splitlines(), 1):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            try:
                index, *values = map(float, line.split())
            except ValueError:
                raise ValueError(f"line {number} is not numbers with spaces between them: {line!r:.60}") from None
            if not index.is_integer() or (self._yolo_classes and index not in self._yolo_classes):
                raise ValueError(f"line {number} has class {index:g}, which the class list lacks")
            if len(values) in (4, 5):
                x, y, width, height = values[:4]
                values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
            elif len(values) < 6 or len(values) % 2:
                raise ValueError(f"line {number} is neither a box nor a polygon")
            shapes.append(Shape(self._yolo_classes.get(int(index), f"class {index:g}"), _pairs(values), True))
        return shapes

    @staticmethod
    def _coco(file: Path) -> dict[str, list[Shape]]:
        with _reading(file):
            content = json.loads(file.read_bytes())
            if not isinstance(content, dict) or "annotations" not in content:
                return {}
            classes = {category["id"]: str(category["name"]) for category in content["categories"]}
            names = {image["id"]: image["file_name"] for image in content["images"]}
            sizes = {image["id"]: _size(image.get("width"), image.get("height")) for image in content["images"]}
            shapes: dict[str, list[Shape]] = {name: [] for name in names.values()}
            for annotation in content["annotations"]:
                outlines = annotation.get("segmentation")
                if isinstance(outlines, list) and len(outlines) == 1 and len(outlines[0]) >= 6:
                    points = _pairs(outlines[0])
                else:
                    x, y, width, height = map(float, annotation["bbox"])
                    points = [(x, y), (x + width, y + height)]
                image = annotation["image_id"]
                shapes[names[image]].append(Shape(classes[annotation["category_id"]], points, drawn_on=sizes[image]))
            return shapes


def _size(*sides: Any) -> tuple[int, int] | None:
    """Some tools leave the size out, or write 0."""
    width, height = (round(float(str(side or 0).strip() or 0)) for side in sides)
    return (width, height) if width and height else None


def _pairs(values: Sequence[float]) -> list[Point]:
    return list(zip(values[::2], values[1::2], strict=True))


def _voc(file: Path) -> list[Shape]:
    if not (content := file.read_bytes()).strip():
        return []
    document, shapes = ElementTree.fromstring(content), []
    size = _size(document.findtext("size/width"), document.findtext("size/height"))
    for item in document.iter("object"):
        fields = {part.tag: (part.text or "").strip() for part in (*item, *item.iterfind("bndbox/*"))}
        corners = [float(fields[name]) for name in ("xmin", "ymin", "xmax", "ymax")]
        shapes.append(Shape(fields["name"], _pairs(corners), drawn_on=size))
    return shapes


def _labelme(file: Path) -> list[Shape]:
    if not (content := file.read_bytes()).strip():
        return []
    document = json.loads(content)
    size = _size(document.get("imageWidth"), document.get("imageHeight"))
    return [Shape(str(shape["label"]), _labelme_points(shape), drawn_on=size) for shape in document["shapes"]]


def _labelme_points(shape: dict[str, Any]) -> list[Point]:
    points = shape["points"]
    if shape.get("shape_type") == "circle":
        radius = round(math.dist(*points))
        return cv2.ellipse2Poly([round(value) for value in points[0]], (radius, radius), 0, 0, 360, 15).tolist()
    if shape.get("shape_type") == "linestrip":
        # There and back, so that filling the polygon draws only the line.
        return [*points, *points[::-1]]
    return points * 2 if len(points) == 1 else points
