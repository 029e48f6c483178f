"""The HTTP interface: single images and the service's state here, with the rolls and the console beside them."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import ClientDisconnect

from pickglass.config.factory import Camera, MmPerPixel
from pickglass.errors import PickglassError, TooLargeError
from pickglass.rolls.errors import ConflictError, NotFoundError, StorageError
from pickglass.runtime.images import encode_image
from pickglass.runtime.overlay import draw_overlay
from pickglass.runtime.result import Inspection
from pickglass.serving.console import add_console
from pickglass.serving.contents import Contents
from pickglass.serving.drift import Reading
from pickglass.serving.roll_routes import add_roll_routes
from pickglass.serving.station import Station, station_of
from pickglass.serving.uploads import IMAGE_BODY, Pixels, Upload
from pickglass.serving.workers import OverloadError

STATUSES: dict[type, int] = {
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    OverloadError: 429,
    StorageError: 507,
}


class ImageQuery(Pixels):
    style: str | None = None
    mm_per_pixel: MmPerPixel | None = None

    @property
    def camera(self) -> Camera | None:
        return Camera(mm_per_pixel=self.mm_per_pixel) if self.mm_per_pixel else None


async def _refuse(request: Request, error: Exception) -> Response:
    status, detail = STATUSES.get(type(error), 422), str(error)
    if isinstance(error, RequestValidationError):
        places = ((".".join(map(str, item["loc"][1:])) or "the request", item["msg"]) for item in error.errors())
        detail = "; ".join(f"{place}: {cause.removeprefix('Value error, ')}" for place, cause in places)
    elif isinstance(error, OSError):
        status, detail = 507, f"the service cannot use its disk: {error.strerror}"
    station_of(request).metrics.refusals.labels(status).inc()
    detail = detail.encode(errors="replace").decode()
    return JSONResponse({"detail": detail}, status, {"Retry-After": "1"} if status == 429 else None)


def build_app(make_station: Callable[[], Station]) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with closing(make_station()) as app.state.station:
            yield

    # BentoML serves the OpenAPI document.
    app = FastAPI(lifespan=lifespan, openapi_url=None)
    for kind in (PickglassError, RequestValidationError, OSError, ClientDisconnect):
        app.add_exception_handler(kind, _refuse)

    @app.post("/inspect", openapi_extra=IMAGE_BODY)
    async def inspect(request: Request, query: Annotated[ImageQuery, Query()]) -> Inspection:
        """The verdict on one frame, with its defects."""
        station = station_of(request)
        look = await station.workers.run(request, query, lambda sent: station.inspect(sent, query.style, query.camera))
        return look.in_frame

    @app.post(
        "/overlay", openapi_extra=IMAGE_BODY, response_class=Response, responses={200: {"content": {"image/png": {}}}}
    )
    async def overlay(request: Request, query: Annotated[ImageQuery, Query()]) -> Response:
        """The frame as a PNG, with its defects marked."""
        station = station_of(request)

        def draw(upload: Upload) -> Response:
            look = station.inspect(upload, query.style, query.camera)
            picture = encode_image(draw_overlay(look.seen, look.result))
            return Response(picture, media_type="image/png", headers={"Pickglass-Verdict": look.result.verdict})

        return await station.workers.run(request, query, draw)

    @app.get("/models")
    async def models(request: Request, style: str | None = None) -> Contents:
        """A style, and the models that judge it."""
        return station_of(request).styles.bento(style)

    @app.get("/styles")
    async def styles(request: Request) -> list[Contents]:
        """Every style that a roll can be opened with."""
        return list(station_of(request).styles.bentos.values())

    @app.get("/drift")
    async def drift(request: Request) -> dict[str, dict[str, Reading]]:
        """For each style, the latest frames against the training data."""
        return station_of(request).drift()

    @app.get("/metrics", include_in_schema=False)
    async def metrics(request: Request) -> Response:
        return Response(generate_latest(station_of(request).metrics.registry), media_type=CONTENT_TYPE_LATEST)

    add_roll_routes(app)
    add_console(app)
    return app
