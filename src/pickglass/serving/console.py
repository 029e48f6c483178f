"""The operator's console. The server draws its panels, so the page and the printed report share their parts."""

from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Query, Request
from fastapi.responses import FileResponse, HTMLResponse

from pickglass.rolls.errors import NotFoundError
from pickglass.rolls.layout import Layout
from pickglass.rolls.pages import environment
from pickglass.rolls.roll import Metres
from pickglass.runtime.images import data_url, decode_image
from pickglass.runtime.tiling import shrunk_to
from pickglass.serving.station import station_of

FILES = Path(__file__).parent / "assets"
# What the number keys rename a defect to, after the grading's own names for a hole and a seam.
CLASS_KEYS = ("stain", "broken_end", "missing_pick", "slub", "knot", "crease", "thread")
LARGEST_VIEW_PX = 2048


def add_console(app: FastAPI) -> None:
    pages = environment(FILES)

    def page(name: str, **content: Any) -> HTMLResponse:
        return HTMLResponse(pages.get_template(name).render(content), headers={"Cache-Control": "no-store"})

    @app.get("/", include_in_schema=False)
    def console(request: Request) -> HTMLResponse:
        return page("console.html", station=station_of(request).name, styles=list(station_of(request).styles.bentos))

    @app.get("/console/console.{kind}", include_in_schema=False)
    def static_file(kind: Literal["css", "js"]) -> FileResponse:
        return FileResponse(FILES / f"console.{kind}", headers={"Cache-Control": "no-cache"})

    @app.get("/console/roll", include_in_schema=False)
    def roll_panel(request: Request, roll: str = "") -> HTMLResponse:
        """With no roll named, the newest."""
        station = station_of(request)
        roll = roll or next((newest["id"] for newest in station.records.rolls(limit=1)), "")
        if not roll:
            return page("roll.html", report=None)
        report = station.records.report(roll)
        classes = [*report.grading.hole_classes[:1], *report.grading.seam_classes[:1], *CLASS_KEYS]
        return page("roll.html", report=report, classes=classes, drift=station.drift().get(report.style, {}))

    @app.get("/console/rolls", include_in_schema=False)
    def past_rolls(request: Request, search: str = "") -> HTMLResponse:
        return page("rolls.html", rolls=station_of(request).records.rolls(search))

    @app.get("/console/frame", include_in_schema=False)
    def frame_view(request: Request, roll: str, along_m: Annotated[Metres | None, Query()] = None) -> dict[str, Any]:
        """The frame at a place, or the last, with where its picture lies on the roll."""
        station = station_of(request)
        found = station.records.roll(roll)
        layout, scale = Layout.of(found), found.header.camera.mm_per_pixel
        frame = layout.frame_at(layout.length_mm if along_m is None else along_m * 1000)
        if frame is None:
            raise NotFoundError("no cloth was inspected before that place")
        content, place = station.picture(roll, frame.number), layout.places[frame.number]
        pixels = decode_image(content, "the frame", found.header.depth) if content else None
        return {
            "picture": None if pixels is None else data_url(shrunk_to(pixels, LARGEST_VIEW_PX)),
            "along_m": place.start_mm / 1000,
            "length_mm": place.end_mm - place.start_mm,
            "across_mm": -frame.left * scale,
            "width_mm": frame.columns * scale,
        }
