"""The HTTP interface of one line."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from prometheus_client import Counter, Histogram

from pickglass.errors import ImageError, TooLargeError
from pickglass.runtime.geometry import Image
from pickglass.runtime.images import decode_image, encode_image
from pickglass.runtime.overlay import draw_overlay
from pickglass.runtime.result import Inspection
from pickglass.serving.contents import Contents
from pickglass.serving.uploads import IMAGE_BODY, uploaded

FRAMES = Counter("pickglass_frames", "Frames inspected", ["line", "verdict"])
DEFECTS = Counter("pickglass_defects", "Defects found", ["line", "kind"])
SECONDS = Histogram("pickglass_inspection_seconds", "From upload to result", ["line"])


def build_app(contents: Contents, folder: Path) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.inspector = contents.inspector(folder)
        yield

    # BentoML serves the OpenAPI document and a local copy of its viewer.
    app = FastAPI(lifespan=lifespan, openapi_url=None)

    @app.exception_handler(ImageError)
    async def refuse(request: Request, error: ImageError) -> Response:
        FRAMES.labels(contents.line, "unreadable").inc()
        return JSONResponse({"detail": str(error)}, 413 if isinstance(error, TooLargeError) else 422)

    def judge(content: bytes, name: str) -> tuple[Image, Inspection]:
        with SECONDS.labels(contents.line).time():
            frame = decode_image(content, name)
            result: Inspection = app.state.inspector.inspect(frame)
        FRAMES.labels(contents.line, result.verdict).inc()
        for defect in result.defects:
            DEFECTS.labels(contents.line, defect.label).inc()
        return frame, result

    @app.post("/inspect", openapi_extra=IMAGE_BODY)
    async def inspect(request: Request) -> Inspection:
        """The verdict on one frame, with its defects."""
        return (await run_in_threadpool(judge, *await uploaded(request)))[1]

    @app.post(
        "/overlay", openapi_extra=IMAGE_BODY, response_class=Response, responses={200: {"content": {"image/png": {}}}}
    )
    async def overlay(request: Request) -> Response:
        """The frame as a PNG, with its defects marked."""
        frame, result = await run_in_threadpool(judge, *await uploaded(request))
        picture = await run_in_threadpool(lambda: encode_image(draw_overlay(frame, result)))
        return Response(picture, media_type="image/png", headers={"Pickglass-Verdict": result.verdict})

    @app.get("/models")
    async def models() -> Contents:
        """The line, and the models that judge it."""
        return contents

    return app
