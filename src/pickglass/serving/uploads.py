"""Taking an image from a request, within stated limits."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, Literal, Self

import cv2
import numpy as np
from fastapi import HTTPException, Request
from pydantic import Field, model_validator
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from pickglass.config.strict import Strict
from pickglass.errors import ImageError
from pickglass.runtime.depth import Depth, eight_bit
from pickglass.runtime.geometry import Image
from pickglass.runtime.images import decode_image, encode_image

MAX_UPLOAD_BYTES = 256 << 20
FIELD = "image"
_BINARY = {"type": "string", "format": "binary"}
# For OpenAPI, since the routes read their own bodies.
IMAGE_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {"schema": {"type": "object", "required": [FIELD], "properties": {FIELD: _BINARY}}},
            "application/octet-stream": {"schema": _BINARY},
        },
    }
}


class Pixels(Strict):
    """For a camera's raw pixels, row after row with no padding. Leave these out for an image file."""

    width: int | None = Field(None, ge=1, le=1 << 20)
    height: int | None = Field(None, ge=1, le=1 << 20)
    pixels: Literal["mono8", "rgb8", "bgr8", "mono10", "mono12", "mono16"] = Field(
        "mono8", description="Past 8 bits, each pixel is two bytes, low byte first"
    )

    @model_validator(mode="after")
    def _both_sides(self) -> Self:
        if (self.width is None) != (self.height is None):
            raise ValueError("raw pixels need both `width` and `height`")
        return self


@dataclass(frozen=True)
class Upload:
    content: bytes
    name: str
    form: Pixels

    def decoded(self, depth: Depth | None = None) -> Image:
        width, height, kind = self.form.width, self.form.height, self.form.pixels
        if width is None or height is None:
            return decode_image(self.content, self.name, depth)
        bits, channels = (int(kind[4:]), 1) if kind.startswith("mono") else (8, 3)
        if len(self.content) != (due := width * height * channels * -(-bits // 8)):
            raise ImageError(f"{self.name} has {len(self.content)} bytes, but {width}×{height} {kind} needs {due}")
        pixels = np.frombuffer(self.content, "<u2" if bits > 8 else np.uint8)
        pixels = pixels.reshape((height, width, 3) if channels == 3 else (height, width))
        if bits > 8:
            return eight_bit(pixels, bits)
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if kind == "bgr8" else pixels

    def as_file(self) -> bytes:
        """For keeping. Raw pixels become a BMP, as compressing them would take longer than inspecting them."""
        return self.content if self.form.width is None else encode_image(self.decoded(), ".bmp")


class _InMemoryParser(MultiPartParser):
    spool_max_size = MAX_UPLOAD_BYTES


async def _limited(request: Request) -> AsyncGenerator[bytes, None]:
    too_large = HTTPException(413, f"the upload is past the limit of {MAX_UPLOAD_BYTES >> 20} MB")
    if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
        raise too_large
    received = 0
    async for chunk in request.stream():
        if (received := received + len(chunk)) > MAX_UPLOAD_BYTES:
            raise too_large
        yield chunk


async def uploaded(request: Request, pixels: Pixels) -> Upload:
    """The form file `image`, or the whole body. A URL is never fetched."""
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return Upload(b"".join([chunk async for chunk in _limited(request)]), "the request's body", pixels)
    try:
        form = await _InMemoryParser(request.headers, _limited(request), max_files=1, max_fields=16).parse()
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, f"the form cannot be read: {error}") from None
    if not isinstance(file := form.get(FIELD), UploadFile):
        raise HTTPException(422, f"the form has no file named '{FIELD}'")
    return Upload(await file.read(), (file.filename or FIELD)[:100], pixels)
