"""The report's pictures."""

import io
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.figure import Figure

from pickglass.data.examples import Example
from pickglass.data.sheets import with_labels
from pickglass.evaluation.outcome import Case, Outcome
from pickglass.runtime.geometry import Box, Image, bounds
from pickglass.runtime.images import as_rgb, decode_image
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.overlay import draw_overlay

VIEW_PX = 200


def curves_picture(outcome: Outcome) -> Image | None:
    if not outcome.curves:
        return None
    figure = Figure(figsize=(9.6, 4), dpi=100, layout="constrained")
    panels = zip(figure.subplots(1, 2), [("recall", "precision"), ("false_positive_rate", "recall")], strict=True)
    for axes, (x, y) in panels:
        for name, points in outcome.curves.items():
            if x in points[0]:
                # A dollar sign in a class's name would start a formula.
                axes.plot([p[x] for p in points], [p[y] for p in points], label=name.replace("$", r"\$"))
        axes.set(xlabel=x.replace("_", " "), ylabel=y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        axes.grid(alpha=0.3)
        if axes.lines:
            axes.legend()
        else:
            axes.set_visible(False)
    content = io.BytesIO()
    figure.savefig(content, format="png")
    return decode_image(content.getvalue(), "the curves")


def _view(frame: Box, box: Box | None) -> Box:
    if box is None:
        return frame
    width, height = (min(max(side + 48, VIEW_PX), 2 * VIEW_PX) for side in (box.width, box.height))
    x = int(np.clip(box.x + (box.width - width) // 2, 0, max(frame.width - width, 0)))
    y = int(np.clip(box.y + (box.height - height) // 2, 0, max(frame.height - height, 0)))
    return Box(x, y, width, height).within(frame)


def case_pictures(
    inspector: Inspector, frames: Iterable[Example], cases: Sequence[Case]
) -> dict[Case, tuple[str, list[Image]]]:
    """For each case, its frame's name, then the labelled cloth beside what the model made of it."""
    pictures = {}
    for index, frame in enumerate(frames):
        if own := [case for case in cases if case.frame == index]:
            result = inspector.inspect(frame.pixels)
            for case in own:
                view = _view(bounds(frame.pixels), case.box)
                labelled = with_labels(frame.cropped(view)) if case.box else as_rgb(frame.pixels)
                drawn = [draw_overlay(frame.pixels, result, view)] if inspector.finder else []
                pictures[case] = frame.name, drawn if inspector.finder and not case.box else [labelled, *drawn]
    return pictures
