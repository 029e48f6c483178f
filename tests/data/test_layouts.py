import json
import zlib

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from support import frame_of

from pickglass.data.examples import load_example
from pickglass.data.layouts import scan
from pickglass.data.masks import mask_of, regions_of
from pickglass.errors import PickglassError
from pickglass.runtime.geometry import Box
from pickglass.runtime.images import write_image

BOX = Box(20, 10, 30, 16)


def put(root, *names):
    for name in names:
        write_image(
            root / name, np.random.default_rng(zlib.crc32(name.encode())).integers(256, size=(80, 100), dtype="u1")
        )


def put_mask(path, value=255, box=BOX):
    mask = np.zeros((80, 100, *np.shape(value)), np.uint8)
    mask[box.slices] = value
    write_image(path, mask)


def labels(root, **options):
    return {sample.path: (sample.label, sample.split, sample.located) for sample in scan(root, **options)[0]}


def test_a_plain_folder_is_all_good(tmp_path):
    put(tmp_path, "a.png", "布 b.JPG")
    assert set(labels(tmp_path).values()) == {("good", None, True)}


def test_good_and_defect_folders_with_and_without_masks(tmp_path):
    put(tmp_path, "OK/roll 1/a.png", "defect/b.png", "defect/c.png")
    put_mask(tmp_path / "defect/c_mask.png")
    assert labels(tmp_path) == {
        "OK/roll 1/a.png": ("good", None, True),
        "defect/b.png": ("defect", None, False),
        "defect/c.png": ("defect", None, True),
    }


def test_mvtec_masks_go_to_the_right_image_of_the_same_name(tmp_path):
    put(tmp_path, "train/good/000.png", "test/good/000.png", "test/hole/000.png", "test/cut/000.png")
    put_mask(tmp_path / "ground_truth/hole/000_mask.png")
    assert {path: located for path, (label, _, located) in labels(tmp_path).items() if label != "good"} == {
        "test/hole/000.png": True,
        "test/cut/000.png": False,
    }
    assert list(labels(tmp_path, with_test=False)) == ["train/good/000.png"]


def test_images_beside_masks_are_good_where_the_mask_is_empty(tmp_path):
    put(tmp_path, "images/a.png", "images/b.png")
    put_mask(tmp_path / "masks/a.png")
    put_mask(tmp_path / "masks/b.png", 0)
    put_mask(tmp_path / "masks/lost.png")
    samples, orphans = scan(tmp_path)
    assert [sample.label for sample in samples] == ["defect", "good"] and orphans == ["masks/lost.png"]


def test_folders_of_unknown_meaning_are_not_taken_for_good_cloth(tmp_path):
    put(tmp_path, "hole/a.png", "stain/b.png")
    with pytest.raises(PickglassError, match="cannot tell whether"):
        scan(tmp_path)


@pytest.mark.parametrize("value", [1, 255, (128, 0, 0), (0, 0, 255)])
def test_masks_of_any_value_and_several_to_an_image(tmp_path, value):
    put(tmp_path, "defect/a.png")
    put_mask(tmp_path / "defect/a_mask1.png", value)
    put_mask(tmp_path / "defect/a_mask2.png", value, Box(85, 70, 5, 5))
    example = load_example(tmp_path, scan(tmp_path)[0][0])
    assert [region.box for region in example.regions] == [BOX, Box(85, 70, 5, 5)]


def label_files(box):
    x, y, width, height = box
    coco = {
        "images": [{"id": 7, "file_name": "images\\a.png"}],
        "categories": [{"id": 3, "name": "破洞"}],
        "annotations": [{"image_id": 7, "category_id": 3, "bbox": list(box)}],
    }
    corners = f"<xmin>{x}</xmin><ymin>{y}</ymin><xmax>{box.right}</xmax><ymax>{box.bottom}</ymax>"
    outline = [(x, y), (box.right, y), (box.right, box.bottom), (x, box.bottom)]
    shape = {"label": "破洞", "shape_type": "rectangle", "points": [outline[2], outline[0]]}
    return {
        "yolo": ("labels/a.txt", f"0 {(x + width / 2) / 100} {(y + height / 2) / 80} {width / 100} {height / 80}\n\n"),
        "yolo polygon": ("labels/a.txt", "0 " + " ".join(f"{u / 100} {v / 80}" for u, v in outline)),
        "coco": ("annotations/instances.json", json.dumps(coco, ensure_ascii=False, indent=1)),
        "voc": (
            "Annotations/a.xml",
            f"<annotation>\n<object><name>破洞</name><bndbox>{corners}</bndbox></object></annotation>",
        ),
        "labelme": ("images/a.json", json.dumps({"shapes": [shape]}, ensure_ascii=False, indent=1)),
    }


def labelled(root, name, text, **spelling):
    put(root, "images/a.png", "images/b.png")
    for path, content in ((root / name, text), (root / "data.yaml", "names:\n- 破洞\n")):
        path.parent.mkdir(exist_ok=True)
        path.write_text(content, **({"encoding": "utf-8"} | spelling))
    return scan(root)[0]


@pytest.mark.parametrize("spelling", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
@pytest.mark.parametrize("kind", label_files(BOX))
def test_every_label_format_gives_back_any_box(tmp_path, kind, spelling):
    rng = np.random.default_rng(0)
    for _ in range(10):
        box = Box(*rng.integers(1, 40, 4).tolist())
        marked, unmarked = labelled(tmp_path, *label_files(box)[kind], **spelling)
        assert [region[:2] for region in marked.regions] == [(box, "破洞")]
        assert (marked.label, unmarked.label) == ("破洞", "good")


def test_a_box_a_little_outside_is_clipped(tmp_path):
    assert labelled(tmp_path, *label_files(Box(90, -3, 14, 20))["voc"])[0].regions[0].box == Box(90, 0, 10, 17)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 20 10 30 16", "does not lie in"),
        ("0 0,5 0,5 0,1 0,1", "line 1 is not numbers"),
        ("4 .5 .5 .1 .1", "class list lacks"),
        ("0 .5 .5 .1 .1\n" * 1001, "past the limit"),
    ],
)
def test_bad_labels_name_their_file_and_cause(tmp_path, text, cause):
    problem = labelled(tmp_path, "labels/a.txt", text)[0].problem
    assert "a.txt" in problem and cause in problem


def test_boxes_give_rough_masks_and_masks_give_boxes(tmp_path):
    example = load_example(tmp_path, labelled(tmp_path, *label_files(BOX)["coco"])[0])
    assert example.rough and example.mask.sum() == BOX.area
    assert tuple(regions_of(mask_of(example.regions, 80, 100), "破洞")) == example.regions


def voc_of(box, width, height):
    size = f"<size><width>{width}</width><height>{height}</height></size>"
    return label_files(box)["voc"][1].replace("<object>", size + "<object>")


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("drawn", ["stored", "upright"])
@pytest.mark.parametrize("kind", ["mask", "voc"])
def test_labels_fit_a_turned_photograph_whichever_way_they_were_drawn(tmp_path, orientation, drawn, kind):
    put_mask(tmp_path / "a.png")
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    PIL.Image.open(tmp_path / "a.png").save(tmp_path / "a.png", exif=exif)
    photograph = PIL.Image.open(tmp_path / "a.png")
    seen = np.asarray(photograph if drawn == "stored" else PIL.ImageOps.exif_transpose(photograph))
    if kind == "mask":
        write_image(tmp_path / "a_mask.png", seen)
    else:
        (tmp_path / "a.xml").write_text(voc_of(Box.around(seen > 0), *seen.shape[::-1]), encoding="utf-8")
    example = load_example(tmp_path, scan(tmp_path)[0][0])
    assert example.pixels.shape == (100, 80) and np.array_equal(example.mask, example.pixels > 0)


def test_labels_drawn_before_the_image_was_resized_are_refused(tmp_path):
    problem = labelled(tmp_path, "Annotations/a.xml", voc_of(BOX, 200, 160))[0].problem
    assert "a.xml" in problem and "200×160" in problem and "100×80" in problem


@pytest.mark.parametrize("hidden", [0, 255])
def test_a_mask_painted_on_a_clear_layer(tmp_path, hidden):
    put(tmp_path, "defect/a.png")
    layer = np.full((80, 100, 4), (hidden, hidden, hidden, 0), np.uint8)
    layer[BOX.slices] = (0, 0, 0, 255)
    PIL.Image.fromarray(layer).save(tmp_path / "defect/a_mask.png")
    assert [region.box for region in load_example(tmp_path, scan(tmp_path)[0][0]).regions] == [BOX]


def test_an_empty_label_file_of_any_format_means_good_cloth(tmp_path):
    for number, name in enumerate(["labels/a.txt", "Annotations/a.xml", "images/a.json"]):
        assert [sample.label for sample in labelled(tmp_path / str(number), name, "\r\n")] == ["good", "good"]


def test_a_coco_file_that_names_none_of_the_images_is_not_passed_over(tmp_path):
    name, text = label_files(BOX)["coco"]
    with pytest.raises(PickglassError, match=r"instances\.json labels none"):
        labelled(tmp_path, name, text.replace("a.png", "renamed.png"))


def test_a_turned_roboflow_copy_is_cut_to_its_cloth_with_its_labels(style, tmp_path):
    cloth = frame_of(style, 0, 300, 400, edges=False)[0]
    turned = cv2.warpAffine(cloth, cv2.getRotationMatrix2D((200, 150), 10, 1), (400, 300), borderValue=12)
    turned[140:160, 180:220] = 250
    pictures = {"turned.rf.a": turned, "upright.rf.b": cloth, "edged.rf.c": frame_of(style, 0)[0], "camera": turned}
    for name, pixels in pictures.items():
        write_image(tmp_path / f"{name}.png", pixels)
    (tmp_path / "turned.rf.a.txt").write_text(f"0 0.5 0.5 0.1 {20 / 300}")
    examples = {sample.path.removesuffix(".png"): load_example(tmp_path, sample) for sample in scan(tmp_path)[0]}
    cut = examples.pop("turned.rf.a")
    assert cut.pixels.min() > 12 and cut.pixels.size > turned.size / 2 and (cut.pixels[cut.mask] == 250).all()
    assert all(np.array_equal(example.pixels, pictures[name]) for name, example in examples.items())
