"""Fine-tuning the network, then fitting an SVM on the features of each depth."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pickglass.data.examples import Examples
from pickglass.models.alexnet_svm import GRADERS, Settings
from pickglass.models.alexnet_svm.network import FineTuned, Graders, pooled
from pickglass.models.alexnet_svm.subjects import Subject, grading_measures, subjects_in
from pickglass.models.alexnet_svm.svm import Svm
from pickglass.models.alexnet_svm.windows import Windows
from pickglass.models.family import Extras, Fitted, Job
from pickglass.runtime.engine import NETWORK_FILE, as_batch
from pickglass.runtime.geometry import Floats, bounds
from pickglass.runtime.heads.class_network import ClassNetworkSettings, network_input, windows_over
from pickglass.runtime.looks import looks_of
from pickglass.sampling import evenly
from pickglass.training.export import export_onnx
from pickglass.training.loop import device, seed_torch, train_network

CHUNK = 64
MOST_VALIDATION_SUBJECTS, MOST_TRAINING_SUBJECTS, MOST_WINDOWS_A_SUBJECT = 1500, 400, 9


class _Exam:
    """Subjects as the head would see them, with no augmentation."""

    def __init__(self, examples: Examples, subjects: Sequence[Subject], head: ClassNetworkSettings, most: int) -> None:
        self.subjects, self.classes = evenly(subjects, most), head.classes
        self.views, self.ends = [], []
        for number, box, _ in self.subjects:
            pixels = examples[number].pixels
            windows = windows_over(box, bounds(pixels), head.window)
            windows = windows[:: (len(windows) - 1) // MOST_WINDOWS_A_SUBJECT + 1]
            self.views += [network_input(pixels[window.slices], head) for window in windows]
            self.ends.append(len(self.views))

    def logits(self, network: Callable[[Tensor], Sequence[Tensor]]) -> Floats:
        chunks = (as_batch(self.views[start : start + CHUNK]) for start in range(0, len(self.views), CHUNK))
        logits = torch.cat([network(torch.as_tensor(chunk, device=device()))[0] for chunk in chunks]).cpu().numpy()
        return np.stack([part.mean(axis=0) for part in np.split(logits, self.ends[:-1])])

    def measures(self, logits: Floats) -> dict[str, float]:
        return grading_measures(logits, self.classes, self.subjects)


def fit(job: Job, settings: Settings) -> Fitted:
    seed_torch(job.seed)
    windows = Windows(job, settings)
    network = FineTuned(settings, len(windows.head.classes), job.train)
    exams = {"training": _Exam(job.train, windows.subjects, windows.head, MOST_TRAINING_SUBJECTS)}
    if held_out := subjects_in(job.validation, job.names_defects):
        exams["validation"] = _Exam(job.validation, held_out, windows.head, MOST_VALIDATION_SUBJECTS)
    # Where no labelled defect is held out, only the training ones can choose.
    judge = list(exams)[-1]

    def loss_of(pixels: Tensor, classes: Tensor) -> Tensor:
        return functional.cross_entropy(network(pixels)[0], classes, label_smoothing=settings.label_smoothing)

    def validate() -> dict[str, float]:
        results = {split: exam.measures(exam.logits(network)) for split, exam in exams.items()}
        accuracies = {f"{split} accuracy": result["accuracy"] for split, result in results.items()}
        return {"score": results[judge]["macro_f1"]} | accuracies

    train_network(
        network,
        job,
        settings,
        batch_of=lambda rng: windows.batch(rng, settings.batch),
        loss_of=loss_of,
        validate=validate,
    )
    with torch.no_grad():
        svms = _fitted_svms(network, windows, settings, job.seed)
        looks = looks_of(settings.looks, flips=job.augment.flip, transposes=windows.transposes)
        graders = Graders(network, svms, looks).to(device())
        logits = {split: exam.logits(graders) for split, exam in exams.items()}
    measures = {
        f"{split} {name} {grader}": value
        for split, exam in exams.items()
        for number, grader in enumerate(GRADERS)
        for name, value in exam.measures(logits[split][:, number]).items()
    }
    # The deepest wins a tie.
    best_svm = max(GRADERS[:0:-1], key=lambda grader: measures[f"{judge} macro_f1 {grader}"])
    chosen = best_svm if settings.grader == "best_svm" else settings.grader
    exported = export_onnx(graders, (3 if job.colour else 1, settings.input_px, settings.input_px), any_size=False)
    head = windows.head.model_copy(update={"grader": GRADERS.index(chosen)})
    return Fitted(head, {NETWORK_FILE: exported}, extras=Extras(measures))


def _fitted_svms(network: FineTuned, windows: Windows, settings: Settings, seed: int) -> list[Svm]:
    network.to(device())
    rng, features, classes = np.random.default_rng(seed), [], []
    for start in range(0, max(settings.svm_windows, len(windows.head.classes)), CHUNK):
        pixels, numbers = windows.batch(rng, CHUNK, first=start)
        features.append([pooled(stage).cpu() for stage in network(torch.as_tensor(pixels, device=device()))[1]])
        classes.append(torch.as_tensor(numbers))
    return [Svm(torch.cat(depth), torch.cat(classes), settings.svm_c) for depth in zip(*features, strict=True)]
