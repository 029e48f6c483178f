"""Taking an image from a request, within stated limits."""

from collections.abc import AsyncGenerator
from typing import Any

from fastapi import HTTPException, Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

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


async def uploaded(request: Request) -> tuple[bytes, str]:
    """The content and name of the form file `image`, or of the whole body. A URL is never fetched."""
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return b"".join([chunk async for chunk in _limited(request)]), "the request's body"
    try:
        form = await _InMemoryParser(request.headers, _limited(request), max_files=1, max_fields=16).parse()
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, f"the form cannot be read: {error}") from None
    if not isinstance(file := form.get(FIELD), UploadFile):
        raise HTTPException(422, f"the form has no file named '{FIELD}'")
    return await file.read(), file.filename or FIELD
