"""Measuring the exported models on the test images."""

import csv
from pathlib import Path

from pydantic import TypeAdapter

from pickglass.data.dataset import Dataset
from pickglass.evaluation.gate import gate_frames, needs_synthetic_defects
from pickglass.evaluation.measure import measure
from pickglass.evaluation.report import Section, report_html
from pickglass.files import write_json
from pickglass.models import family_named
from pickglass.models.family import Extras
from pickglass.progress import say, tracked
from pickglass.runtime.model import Model
from pickglass.stages import Stage
from pickglass.stages.inputs import dataset_of, winners
from pickglass.training.trial import TrialResult


def evaluate(stage: Stage) -> None:
    paths, dataset = stage.paths, dataset_of(stage)
    sections = [_section(dataset, folder) for folder in winners(stage).values()]
    metrics, curves = {}, []
    for section in sections:
        role = section.model.card.role
        for title, outcome in ((role, section.real), (f"{role}_synthetic", section.synthetic)):
            if outcome:
                metrics[title] = {name: round(value, 4) for name, value in outcome.measures.items()}
                for curve, points in outcome.curves.items():
                    curves += [(f"{title} {curve}", n, p["recall"], p["precision"]) for n, p in enumerate(points)]
        for label, row in section.real.confusion.items():
            given = sum(other[label] for other in section.real.confusion.values())
            if given and sum(row.values()):
                curves.append((f"{role} {label}", 0, row[label] / sum(row.values()), row[label] / given))
    write_json(paths.metrics, metrics)
    with (paths.build / "curves.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("curve", "point", "recall", "precision"), *curves])
    paths.report.write_text(report_html(paths.name, dataset, sections), encoding="utf-8")
    say(f"{paths.name}: the report is {paths.report}")


def _section(dataset: Dataset, folder: Path) -> Section:
    model = Model.load(folder / "model")
    role, test = model.card.role, dataset.prepared("test")
    candidates = TypeAdapter(list[TrialResult]).validate_json((folder / "candidates.json").read_bytes())
    fitted = candidates[0].extras(folder)
    explained = family_named(model.card.family).explain(model, test) if test else Extras()
    return Section(
        model=model,
        real=measure(model, tracked(dataset.frames("test"), f"Evaluating the {role}")),
        synthetic=measure(model, gate_frames(dataset, role)) if needs_synthetic_defects(dataset, role) else None,
        candidates=candidates,
        extras=Extras(explained.measures | fitted.measures, explained.figures | fitted.figures),
    )
