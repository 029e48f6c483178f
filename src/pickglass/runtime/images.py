"""Finding, decoding and encoding image files."""

import io
import os
import re
import warnings
from base64 import b64encode
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL.ExifTags import Base as Tag

from pickglass.errors import ImageError, PickglassError, TooLargeError
from pickglass.runtime.depth import Depth, eight_bit
from pickglass.runtime.geometry import Image

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp"}
FORMATS = ["PNG", "JPEG", "BMP", "TIFF", "WEBP"]
CLUTTER = (".", "__MACOSX", "lost+found")
# As OpenCV turns RGB grey.
GREY_WEIGHTS = (0.299, 0.587, 0.114)
MAX_PIXELS = 16_384 * 16_384
UNREAD_COMPRESSIONS = ("zstd", "lzma")

# Our own limit gives the clearer message.
PIL.Image.MAX_IMAGE_PIXELS = None
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class Readable(Protocol):
    """A path, on this machine or another."""

    def __truediv__(self, name: str, /) -> "Readable": ...
    def read_bytes(self) -> bytes: ...


def natural_order(path: Path) -> list[tuple[int, str]]:
    """A sort key that puts frame2 before frame10."""
    parts = re.split(r"([0-9]+)", path.as_posix())
    return [(int(part) if index % 2 else -1, part) for index, part in enumerate(parts)]


def find_files(folder: Path, suffixes: set[str] = SUFFIXES) -> list[Path]:
    """The files below a folder, less hidden ones and what a system leaves there. Links to folders are followed."""
    found: list[Path] = []
    for parent, folders, files in os.walk(folder, onerror=_refuse_locked, followlinks=True):
        here = Path(parent)
        # A link back to a folder on the way here would never end.
        if here.resolve() in [(folder / above).resolve() for above in here.relative_to(folder).parents]:
            folders.clear()
        else:
            folders[:] = [name for name in folders if not name.startswith(CLUTTER)]
            found += [here / name for name in files if not name.startswith(CLUTTER)]
    return sorted((path for path in found if path.suffix.lower() in suffixes), key=natural_order)


def _refuse_locked(error: OSError) -> None:
    if isinstance(error, PermissionError):
        raise PickglassError(f"{error.filename} cannot be read: {error.strerror}")


def _has_more_frames(header: PIL.Image.Image) -> bool:
    """A JPEG's other images are previews, and so is a TIFF's smaller page."""
    if header.format == "MPO" or not getattr(header, "is_animated", False):
        return False
    if header.format != "TIFF":
        return True
    header.seek(1)
    second_width = header.width
    header.seek(0)
    return second_width >= header.width


def _pixels_of(content: bytes, header: PIL.Image.Image) -> NDArray[Any] | None:
    tags = getattr(header, "tag_v2", None)
    # OpenCV darkens an 8-bit TIFF by its alpha, and takes every 16-bit one for a positive.
    if tags and header.mode == "RGBA" and max(tags[Tag.BitsPerSample]) == 8:
        return cv2.cvtColor(np.asarray(header), cv2.COLOR_RGBA2BGR)
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if tags and pixels is not None and pixels.dtype == np.uint16 and tags.get(Tag.PhotometricInterpretation) == 0:
        return ~pixels
    return pixels


def decode_stored(content: bytes, name: str) -> NDArray[Any]:
    """Grey or BGR pixels of 8 or 16 bits, turned upright and without alpha."""
    try:
        header = PIL.Image.open(io.BytesIO(content), formats=FORMATS)
        (width, height), is_stack = header.size, _has_more_frames(header)
    # Pillow tells of a damaged second page in many ways.
    except (OSError, ValueError, EOFError, SyntaxError, TypeError, KeyError):
        cause = "is not a whole PNG, JPEG, BMP, TIFF or WebP image" if content else "is empty"
        raise ImageError(f"{name} {cause}") from None
    if is_stack:
        raise ImageError(f"{name} holds several frames; save each as a file of its own")
    if (compression := header.info.get("compression")) in UNREAD_COMPRESSIONS:
        raise ImageError(f"{name} is compressed with {compression}; save it with LZW, Deflate or no compression")
    if width * height > MAX_PIXELS:
        raise TooLargeError(f"{name} has {width}×{height} pixels, past the limit of {MAX_PIXELS:,}")
    try:
        pixels = _pixels_of(content, header)
    except (cv2.error, OSError, ValueError):
        pixels = None
    if pixels is None:
        raise ImageError(f"{name} is truncated or damaged")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise ImageError(f"{name} has {pixels.dtype} pixels; save it with 8 or 16 unsigned bits")
    return pixels


def decode_image(content: bytes, name: str, depth: Depth | None = None) -> Image:
    """Eight-bit grey or RGB pixels. Give a model's `depth`, for 16-bit files to be scaled as it expects."""
    pixels = decode_stored(content, name)
    if pixels.dtype == np.uint16:
        pixels = eight_bit(pixels, (depth or Depth()).bits_of(pixels))
    if pixels.ndim == 2:
        return pixels
    if _is_grey(pixels[::16, ::16]) and _is_grey(pixels):
        return cv2.extractChannel(pixels, 0)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)


def _is_grey(pixels: Image) -> bool:
    return np.array_equal(pixels[..., 0], pixels[..., 1]) and np.array_equal(pixels[..., 0], pixels[..., 2])


def read_content(path: Readable) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ImageError(f"{path} cannot be read: {error.strerror}") from None


def read_image(path: Readable, depth: Depth | None = None) -> Image:
    return decode_image(read_content(path), str(path), depth)


def encode_image(image: Image, suffix: str = ".png") -> bytes:
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix, pixels)[1].tobytes()


def data_url(image: Image) -> str:
    """The image for embedding in a page."""
    return "data:image/jpeg;base64," + b64encode(encode_image(image, ".jpg")).decode()


def write_image(path: Path, image: Image) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_image(image, path.suffix))


def as_grey(image: Image) -> Image:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image


def as_rgb(image: Image) -> Image:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image
