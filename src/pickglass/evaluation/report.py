"""The HTML report of a line's evaluation. It is one file, and loads nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pickglass.data.dataset import Dataset
from pickglass.evaluation.gate import gate_frames
from pickglass.evaluation.outcome import Outcome
from pickglass.evaluation.pictures import case_pictures, curves_picture
from pickglass.models.family import Extras
from pickglass.runtime.images import data_url
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.model import Model
from pickglass.sampling import evenly

CASES_SHOWN = 8
MEANINGS = {
    "defects": "Labelled defects",
    "found": "Defects that a box marks",
    "recall": "Share of defects found",
    "stray_boxes": "Boxes on defective images that mark no defect",
    "good_images": "Good images",
    "good_failed": "Share of good images that did not pass",
    "good_m2": "Good cloth, in m²",
    "false_alarms": "Boxes and findings on good images",
    "false_alarms_per_100_m2": "The same for 100 m²",
    "image_auroc": "AUROC of each image's highest score",
    "image_ap": "Average precision of the same",
    "pixel_auroc": "AUROC of the heat map against the masks",
    "pixel_ap": "Average precision of the same",
    "dice": "Mean overlap of reported outlines and masks",
    "map50": "Mean average precision of boxes at an IoU of 0.5",
    "accuracy": "Share given the right class",
    "macro_f1": "Mean F1 of the classes",
    "mpixels_per_s": "Speed from decoded frame to result, on this machine",
}


@dataclass(frozen=True)
class Section:
    """One role's part of the report."""

    model: Model
    # On real test images, and with synthetic defects where those have none.
    real: Outcome
    synthetic: Outcome | None
    # The best trial of each candidate, the winner first.
    candidates: list[Any]
    extras: Extras


def _number(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) or value >= 100 else f"{value:.3f}"


def _galleries(dataset: Dataset, section: Section) -> dict[str, list[dict[str, Any]]]:
    outcome = section.synthetic or section.real
    found = sorted(outcome.found, key=lambda case: case.score)
    groups = {
        "Worst misses": sorted(outcome.missed, key=lambda case: case.score)[:CASES_SHOWN],
        "Strongest false alarms": sorted(outcome.false_alarms, key=lambda case: -case.score)[:CASES_SHOWN],
        "Found, from weakest to strongest": evenly(found, CASES_SHOWN),
    }
    frames = gate_frames(dataset, section.model.card.role)
    pictures = case_pictures(Inspector(section.model), frames, [case for cases in groups.values() for case in cases])
    return {
        title: [{"case": case, "file": pictures[case][0], "pictures": pictures[case][1]} for case in cases]
        for title, cases in groups.items()
        if cases
    }


def report_html(line: str, dataset: Dataset, sections: list[Section]) -> str:
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "assets"), autoescape=True, undefined=StrictUndefined
    )
    pages.filters |= {"number": _number, "data_url": data_url}
    parts = [(part, curves_picture(part.synthetic or part.real), _galleries(dataset, part)) for part in sections]
    return pages.get_template("report.html").render(
        line=line, manifest=dataset.manifest, parts=parts, meanings=MEANINGS
    )
