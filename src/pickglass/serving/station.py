"""One inspection machine: its styles, its camera and its records."""

import os
from pathlib import Path
from zlib import crc32

from fastapi import Request
from pydantic import Field

from pickglass.config.factory import Camera, Grading, MmPerPixel
from pickglass.config.strict import Strict, naming_mistakes
from pickglass.errors import ImageError, TooLargeError
from pickglass.factory.bundle import Bundle
from pickglass.rolls.database import RECORDS_FILE
from pickglass.rolls.errors import ConflictError
from pickglass.rolls.records import Arrival, Records
from pickglass.rolls.roll import Header, RollId, WidthMm
from pickglass.rolls.scale import Look, zoom_for
from pickglass.rolls.sighting import sighting_of, uninspected
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.result import Inspection
from pickglass.serving.contents import Contents
from pickglass.serving.drift import Drift, Reading
from pickglass.serving.metrics import Metrics
from pickglass.serving.recent import Recent
from pickglass.serving.styles import Styles
from pickglass.serving.uploads import Upload
from pickglass.serving.workers import Workers


class Opening(Strict):
    id: RollId
    style: str | None = Field(None, description="Needed where the service has several")
    mm_per_pixel: MmPerPixel | None = Field(None, description="Needed unless the factory's file gives the camera")
    mm_per_pixel_along: MmPerPixel | None = None
    overlap_px: int | None = None
    width_mm: WidthMm | None = Field(None, description="Left out, the measured width is used")
    grading: Grading = Field(Grading(), description="This buyer's options, on top of the factory's")


class Receipt(Inspection):
    frame: int = Field(description="Its number in the roll")
    resent: bool = Field(description="It was on record already, and counts once")


class Station:
    def __init__(self, styles: Styles, data: Path, bundle: Bundle | None = None, machine: str = "") -> None:
        self.styles, self._factory = styles, bundle.factory if bundle else None
        self.name = f"{bundle.name}/{machine}" if bundle else None
        self.camera = bundle.factory.machine(machine).camera if bundle else None
        self.records = Records(data / RECORDS_FILE, bundle.factory.storage if bundle else None)
        self._drifts: dict[str, Drift] = {}
        self.metrics, self.workers, self._recent = Metrics(self.drift), Workers(), Recent()
        # A model that cannot be loaded stops the start, and not the first roll.
        first = next(iter(styles.bentos.values()))
        styles.inspector(first.line, first.models)

    @classmethod
    def from_environment(cls, contents: Contents, sources: Path) -> "Station":
        data = Path(os.environ.get("PICKGLASS_DATA") or Path.home() / ".local" / "share" / "pickglass" / contents.line)
        if folder := os.environ.get("PICKGLASS_BUNDLE"):
            bundle = Bundle.read(Path(folder))
            styles = Styles.of_bundle(bundle, Path(folder), data / "models")
            return cls(styles, data, bundle, os.environ.get("PICKGLASS_MACHINE", ""))
        return cls(Styles.of_bento(contents, sources, data / "models"), data)

    def close(self) -> None:
        self.workers.pool.shutdown()
        self.records.close()

    def inspect(self, upload: Upload, style: str | None, camera: Camera | None) -> Look:
        """One image that belongs to no roll."""
        bento = self.styles.bento(style)
        return self._look(upload, bento.line, self.styles.inspector(bento.line, bento.models), camera or self.camera)

    def open_roll(self, opening: Opening) -> None:
        bento, camera = self.styles.bento(opening.style), self._camera_for(opening)
        card = self.styles.inspector(bento.line, bento.models).card
        zoom_for(camera, card.mm_per_pixel)
        grading = self._factory.grading_of(bento.line) if self._factory else Grading()
        header = Header(
            id=opening.id,
            style=bento.line,
            station=self.name,
            camera=camera,
            stated_width_mm=opening.width_mm,
            grading=grading.overlaid(opening.grading),
            models=bento.models,
            bento=bento.tag,
            trained_mm_per_pixel=card.mm_per_pixel,
            depth=card.depth,
        )
        self.records.open_roll(header)

    def take_frame(self, roll: str, upload: Upload, number: int | None, along_m: float | None) -> Receipt:
        header = self.records.header(roll)
        inspector = self.styles.inspector(header.style, header.models)
        try:
            look = self._look(upload, header.style, inspector, header.camera)
            result, sighting = look.in_frame, sighting_of(look, header.camera)
        except TooLargeError:
            raise
        except ImageError as error:
            result, sighting = inspector.unreadable(error), uninspected(str(error))
        arrival = Arrival(crc32(upload.content), number, None if along_m is None else round(along_m * 1000, 3))
        number, resent = self.records.add_frame(roll, arrival, sighting, upload.as_file)
        if not sighting.frame.problem:
            self._recent.add(roll, number, upload)
        return Receipt(**dict(result), frame=number, resent=resent)

    def picture(self, roll: str, frame: int) -> bytes | None:
        return self._recent.picture(roll, frame) or self.records.picture(roll, frame)

    def drift(self) -> dict[str, dict[str, Reading]]:
        return {style: drift.readings() for style, drift in list(self._drifts.items())}

    def _camera_for(self, opening: Opening) -> Camera:
        stated = opening.model_dump(include=set(Camera.model_fields), exclude_none=True)
        if self.camera is None:
            with naming_mistakes("the roll's camera"):
                return Camera.model_validate(stated)
        own = self.camera.model_dump() | {"mm_per_pixel_along": self.camera.along}
        for key, value in stated.items():
            if value != own[key]:
                raise ConflictError(f"{key} is {own[key]:g} on {self.name}, not {value:g}; mend the one that is wrong")
        return self.camera

    def _look(self, upload: Upload, style: str, inspector: Inspector, camera: Camera | None) -> Look:
        try:
            with self.metrics.seconds.labels(style).time():
                look = Look.at(upload.decoded(inspector.card.depth), inspector, camera)
        except ImageError:
            self.metrics.frames.labels(style, "unreadable").inc()
            raise
        self.metrics.frames.labels(style, look.result.verdict).inc()
        for defect in look.result.defects:
            self.metrics.defects.labels(style, defect.label).inc()
        if style not in self._drifts or self._drifts[style].card != inspector.card:
            self._drifts[style] = Drift(inspector.card)
        self._drifts[style].note(look)
        return look


def station_of(request: Request) -> Station:
    return request.app.state.station
