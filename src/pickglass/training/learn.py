"""Fitting one model straight from a folder, with no workspace."""

from pathlib import Path

from pickglass.config.line import Line
from pickglass.data.dataset import Dataset, with_measured_selvedge
from pickglass.data.layouts import is_good_for_want_of_labels, is_test_folder, scan
from pickglass.data.manifest import Manifest
from pickglass.data.splits import assign_splits
from pickglass.errors import PickglassError, listing
from pickglass.models.candidates import check_labels, settings_of
from pickglass.models.family import Report
from pickglass.training.fit import Trained, fit_model


def training_data(folder: Path, line: Line) -> Dataset:
    """The folder's images, less any in a test folder, split into train and validation."""
    if is_test_folder(folder):
        raise PickglassError(f"{folder} is a test folder, and nothing is learned from test images")
    samples, orphans = scan(folder, with_test=False)
    if problems := [sample.problem for sample in samples if sample.problem]:
        raise PickglassError(f"some files cannot be read:{listing(problems)}")
    # A misnamed label's defects would be learned as good cloth.
    if orphans and any(map(is_good_for_want_of_labels, samples)):
        raise PickglassError(f"no image in {folder} has the name of these masks or label files:{listing(orphans)}")
    assign_splits(samples, {"validation": line.split.validation}, earlier={})
    manifest = Manifest.of(folder, samples, orphans)
    return Dataset(folder, manifest, with_measured_selvedge(line.preprocess, folder, manifest))


def learn(folder: Path | str, line: Line | None = None, report: Report = lambda done, measures: None) -> Trained:
    """Fit the line's first candidate with its settings as they stand. Nothing is searched."""
    line = line or Line()
    candidate = line.candidates[0]
    settings = settings_of(candidate)
    dataset = training_data(Path(folder), line)
    check_labels(candidate.family, dataset.manifest)
    return fit_model(dataset, line, candidate.family, settings, seconds=60 * line.search.minutes, report=report)
