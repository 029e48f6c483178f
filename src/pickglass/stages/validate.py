"""Stopping a line whose images or labels are not fit to learn from."""

from pickglass.data.expectations import failures
from pickglass.data.facts import image_facts
from pickglass.data.manifest import Manifest
from pickglass.errors import PickglassError
from pickglass.files import write_json
from pickglass.models import family_named
from pickglass.models.candidates import check_labels
from pickglass.progress import say
from pickglass.stages import Stage


def validate(stage: Stage) -> None:
    paths, line, families = stage.paths, stage.line, stage.plan["families"]
    manifest, docs = Manifest.read(paths.manifest), paths.build / "data-docs"
    learns_classes = any(family_named(name).learns_classes for name in families)
    facts = image_facts(paths.data.relative_to(paths.root), manifest, line.preprocess)
    if failed := failures(facts, line.checks, learns_classes, docs):
        advice = f"Mend or remove these files in {paths.data}. Data Docs: {docs / 'index.html'}"
        raise PickglassError("\n".join(["the data failed validation.", *failed, advice]))
    for name in families:
        check_labels(name, manifest)
    write_json(paths.build / "validated.json", {"data_hash": manifest.data_hash})
    say(f"{paths.name}: the data is valid. Data Docs: {docs / 'index.html'}")
