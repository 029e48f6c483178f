"""The HTTP interface of rolls."""

from functools import partial
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import FastAPI, Path, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from pickglass.config.strict import Strict
from pickglass.rolls.errors import NotFoundError
from pickglass.rolls.pages import as_csv, as_html
from pickglass.rolls.report import Report
from pickglass.rolls.reviewing import Decision, Missed, add_missed, decide
from pickglass.rolls.roll import MOST_FRAMES, Closing, Metres
from pickglass.serving.station import Opening, Receipt, station_of
from pickglass.serving.uploads import IMAGE_BODY, Pixels

Number = Annotated[int, Path(ge=0, lt=1 << 31)]
Count = Annotated[int, Query(ge=0, lt=1 << 31)]
Revision = Annotated[int | None, Query(ge=0, lt=1 << 31, description="The latest, if left out")]


class FrameQuery(Pixels):
    number: int | None = Field(None, ge=0, lt=MOST_FRAMES, description="From 0. A number left out is a missing frame")
    along_m: Metres | None = Field(None, description="Where the frame's first row lies")


class Counter(Strict):
    length_m: Metres | None = Field(None, description="The roll's length by the machine's counter")


def add_roll_routes(app: FastAPI) -> None:
    @app.post("/rolls", status_code=201)
    def open_roll(request: Request, opening: Opening) -> Report:
        """Open a roll. Its style's models judge it from start to end."""
        station_of(request).open_roll(opening)
        return station_of(request).records.report(opening.id)

    @app.post("/rolls/{roll}/frames", openapi_extra=IMAGE_BODY)
    async def add_frame(request: Request, roll: str, query: Annotated[FrameQuery, Query()]) -> Receipt:
        """Inspect and record a frame. One that cannot be decoded is recorded as uninspected length."""
        station = station_of(request)
        work = partial(station.take_frame, roll, number=query.number, along_m=query.along_m)
        return await station.workers.run(request, query, work)

    @app.post("/rolls/{roll}/close")
    def close_roll(request: Request, roll: str, counter: Counter | None = None) -> Report:
        """Close the roll, and freeze its report."""
        return station_of(request).records.close_roll(roll, Closing(length_m=counter.length_m if counter else None))

    @app.get("/rolls")
    def rolls(request: Request, search: str = "", offset: Count = 0) -> list[dict[str, Any]]:
        """100 rolls, newest first."""
        return station_of(request).records.rolls(search, offset=offset)

    @app.get("/rolls/{roll}")
    def report(request: Request, roll: str, revision: Revision = None) -> Report:
        return station_of(request).records.report(roll, revision)

    @app.get("/rolls/{roll}/report.html", response_class=HTMLResponse)
    def printable_report(request: Request, roll: str, revision: Revision = None) -> str:
        records = station_of(request).records
        return as_html(records.report(roll, revision), partial(records.crop, roll))

    @app.get("/rolls/{roll}/report.csv", response_class=Response)
    def report_table(request: Request, roll: str, revision: Revision = None) -> Response:
        table = as_csv(station_of(request).records.report(roll, revision))
        saved_as = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(roll)}.csv"}
        return Response(table, media_type="text/csv", headers=saved_as)

    @app.get("/rolls/{roll}/crops/{mark}", response_class=Response)
    def crop(request: Request, roll: str, mark: Number) -> Response:
        """The JPEG that a defect's `crop` names."""
        if (content := station_of(request).records.crop(roll, mark)) is None:
            raise NotFoundError(f"roll {roll} has no crop {mark}")
        return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})

    @app.post("/rolls/{roll}/defects/{defect}")
    def review(request: Request, roll: str, defect: Number, decision: Decision) -> Report:
        """Confirm, reject or rename a defect."""
        return decide(station_of(request).records, roll, defect, decision)

    @app.post("/rolls/{roll}/defects", status_code=201)
    def mark_missed(request: Request, roll: str, missed: Missed) -> Report:
        """Add a defect that the model missed."""
        station = station_of(request)
        return add_missed(station.records, roll, missed, partial(station.picture, roll))
