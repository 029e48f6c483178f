"""Rolls with known defects: as records at 1 mm a pixel, and as the frames of synthetic cloth."""

import numpy as np
from support import frame_of

from pickglass.config.factory import Camera, Grading
from pickglass.rolls.roll import Frame, Header, Mark, Roll
from pickglass.runtime.geometry import Box

EDGE_PX = 50


def header_of(roll_id="r1", overlap_px=0, width_mm=None, **grading):
    return Header(
        id=roll_id,
        style="plain",
        camera=Camera(mm_per_pixel=1, overlap_px=overlap_px),
        stated_width_mm=width_mm,
        grading=Grading(**grading),
        models=[],
        trained_mm_per_pixel=1,
    )


def roll_of(defects, length_mm, width_mm=1500, rows=500, overlap_px=0, **grading):
    """Each defect is (along, across, length, width, class). It is cut at the frames' borders, as a camera cuts it."""
    roll = Roll(header_of(overlap_px=overlap_px, width_mm=width_mm, **grading))
    columns = round(width_mm) + 2 * EDGE_PX
    for number, top in enumerate(range(0, length_mm - overlap_px, rows - overlap_px)):
        view = Box(0, top, columns, min(rows, length_mm - top))
        roll.frames.append(Frame(number, None, view.height, columns, EDGE_PX, columns - EDGE_PX))
        for along, across, length, width, label in defects:
            part = Box(EDGE_PX + across, along, width, length).within(view)
            if part.area:
                roll.marks.append(Mark(len(roll.marks) + 1, number, part.moved(0, -top), label, 2.0))
    return roll


def cloth_frames(style, count, boxes=(), seed=0):
    """Frames of 768×256 px. Each box, in pixels of the whole roll, is a dark mark."""
    cloth = np.vstack([frame_of(style, 1000 * seed + number)[0] for number in range(count)])
    for box in boxes:
        cloth[Box(*box).slices] //= 3
    return np.split(cloth, count)
