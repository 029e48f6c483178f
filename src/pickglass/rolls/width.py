"""The cloth's width along a roll, as far as the camera shows it."""

from dataclasses import dataclass
from statistics import median

from pickglass.rolls.layout import Layout, Stretch, merged
from pickglass.rolls.roll import Header

# With no minimum set, a dip below this share of the roll's usual width is still worth a person's look.
NOTABLE_DIP = 0.95


@dataclass(frozen=True)
class Width:
    # Between the selvedges, and of the narrowest frame. 0 when no frame showed cloth.
    usual_mm: float
    view_mm: float
    narrow: list[Stretch]
    # Why narrow cloth may have gone uncounted.
    doubt: str | None

    @classmethod
    def of(cls, header: Header, layout: Layout) -> "Width":
        scale, least = header.camera.mm_per_pixel, header.grading.min_width_mm
        frames = [frame for frame in layout.frames.values() if not frame.problem]
        if not frames:
            return cls(0, 0, [], None)
        usual = median(frame.right - frame.left for frame in frames) * scale
        below = [frame for frame in frames if (frame.right - frame.left) * scale < (least or NOTABLE_DIP * usual)]
        measured = [frame for frame in below if frame.left > 0 and frame.right < frame.columns]
        doubt = None
        if below and least is None:
            doubt = f"The width dips in {len(below)} frames, and no minimum width is set."
        elif len(measured) < len(below):
            doubt = f"The width cannot be checked in {len(below) - len(measured)} frames, as an edge is out of view."
        narrow = merged((layout.places[frame.number] for frame in measured), slack_mm=1) if least else []
        return cls(usual, min(frame.columns for frame in frames) * scale, narrow, doubt)
