import io
import struct
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from support import deepened, frame_of

from pickglass.errors import ImageError, TooLargeError
from pickglass.runtime.depth import Depth
from pickglass.runtime.images import decode_image, encode_image, find_files


@pytest.fixture
def grey(style):
    return frame_of(style, 0, 48, 80, edges=False)[0]


def saved(image, kind, **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


@pytest.mark.parametrize(
    ("mode", "kind"),
    [*((mode, "PNG") for mode in ("L", "LA", "P", "RGB", "RGBA")), ("RGB", "BMP"), ("L", "TIFF"), ("RGB", "WEBP")],
)
def test_every_way_to_save_grey_cloth_gives_the_same_pixels(grey, mode, kind):
    content = saved(PIL.Image.fromarray(grey).convert(mode), kind, lossless=True)
    assert np.array_equal(decode_image(content, "cloth"), grey)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
def test_alpha_leaves_the_colours_and_the_turn_alone(grey, kind):
    colours, exif = np.dstack([grey, grey // 2, 255 - grey]), PIL.Image.Exif()
    exif[0x0112] = 6
    turned = PIL.Image.fromarray(np.rot90(np.dstack([colours, np.full_like(grey, 128)])))
    content = saved(turned, kind, lossless=True, exif=exif)
    assert np.array_equal(decode_image(content, "clear"), colours)
    with pytest.raises(ImageError, match="half-written"):
        decode_image(content[: len(content) // 2], "half-written")


def test_a_deep_tiff_whose_zero_is_white_is_no_negative(grey):
    content = saved(PIL.Image.fromarray(~deepened(grey, 16)), "TIFF", tiffinfo={262: 0})
    assert np.array_equal(decode_image(content, "scan"), grey)


def test_a_compression_that_cannot_be_read_is_named(grey):
    with pytest.raises(ImageError, match="scan is compressed with zstd"):
        decode_image(saved(PIL.Image.fromarray(grey), "TIFF", compression="zstd"), "scan")


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_images_are_scaled_by_the_bits_that_they_use(grey, bits):
    assert np.array_equal(decode_image(encode_image(deepened(grey, bits)), "cloth"), grey)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("dimming", [1, 5, 20])
def test_dark_cloth_in_a_deep_file_is_as_dark_as_it_was_in_training(grey, bits, dimming):
    dark = grey // dimming
    assert np.array_equal(decode_image(encode_image(deepened(dark, bits)), "cloth", Depth.of([dark])), dark)


def test_a_deep_cameras_dark_frame_stays_dark_and_another_format_is_still_read(grey):
    depth = Depth.of([deepened(grey, 12)])
    for pixels, bits in ((grey // 5, 12), (grey, 12), (grey, 16), (grey, 8)):
        assert np.array_equal(decode_image(encode_image(deepened(pixels, bits)), "cloth", depth), pixels)


def test_colour_comes_back_as_rgb():
    red = np.zeros((8, 8, 3), np.uint8) + np.uint8([200, 10, 20])
    assert decode_image(saved(PIL.Image.fromarray(red), "PNG"), "red")[0, 0].tolist() == [200, 10, 20]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_exif_rotation_is_applied(grey, kind):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    upright = decode_image(saved(PIL.Image.fromarray(np.rot90(grey)), kind, exif=exif, quality=100), "turned")
    assert np.abs(upright.astype(int) - grey).max() <= 2


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tif", ".webp"])
def test_a_truncated_image_is_refused_by_name(grey, suffix):
    content = encode_image(grey, suffix)
    with pytest.raises(ImageError, match="half-written"):
        decode_image(content[: len(content) * 2 // 3], "half-written")


def test_too_many_pixels_are_refused_from_the_header(grey):
    content = bytearray(encode_image(grey))
    content[16:24] = struct.pack(">II", 50_000, 50_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(TooLargeError, match="50000×50000"):
        decode_image(bytes(content), "huge.png")


def test_files_come_in_natural_order_without_clutter(tmp_path):
    for name in ("frame10.PNG", "frame2.png", "._frame2.png", "Thumbs.db", ".DS_Store", "布 1.JPG"):
        (tmp_path / name).touch()
    assert [path.relative_to(tmp_path) for path in find_files(tmp_path)] == [
        Path(name) for name in ("frame2.png", "frame10.PNG", "布 1.JPG")
    ]


def test_a_linked_folder_is_read_once_even_if_it_links_back(tmp_path):
    (tmp_path / "nas").mkdir()
    (tmp_path / "nas/a.png").touch()
    (line := tmp_path / "line").mkdir()
    (line / "good").symlink_to(tmp_path / "nas")
    (tmp_path / "nas/back").symlink_to(line)
    assert find_files(line) == [line / "good/a.png"]


@pytest.mark.parametrize("kind", ["TIFF", "PNG", "WEBP"])
def test_a_stack_of_frames_is_refused_and_not_judged_by_its_first(grey, kind):
    stack = saved(PIL.Image.fromarray(grey), kind, save_all=True, append_images=[PIL.Image.fromarray(~grey)])
    with pytest.raises(ImageError, match="stack holds several frames"):
        decode_image(stack, "stack")


@pytest.mark.parametrize("kind", ["TIFF", "MPO"])
def test_a_preview_is_no_second_frame(grey, kind):
    content = saved(PIL.Image.fromarray(grey), kind, save_all=True, append_images=[PIL.Image.new("L", (8, 8))])
    assert decode_image(content, "cloth").shape == grey.shape
