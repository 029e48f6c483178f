"""One trial of a search: fit, export, calibrate, and score through the runtime."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from pickglass.config.line import Candidate, Line
from pickglass.data.dataset import Dataset
from pickglass.evaluation.measure import measure
from pickglass.files import replacing, write_json
from pickglass.models.candidates import settings_of
from pickglass.models.family import Extras
from pickglass.runtime.images import read_image, write_image
from pickglass.training.fit import fit_model, ranking_frames

# A trial's reports are numbered on one scale, whatever its family: the fit, a first look, the full score.
FIT_STEPS, FIRST_LOOK, LAST_STEP = 100, 128, 256
FIRST_LOOK_FRAMES = 4
REPORTS_FILE = "reports.json"

Tell = Callable[[int, Mapping[str, float]], None]


class TrialResult(BaseModel):
    """Stored beside the trial's model folder and figures."""

    candidate: str
    sampled: dict[str, Any]
    score: float
    validation: dict[str, float]
    extra_measures: dict[str, float]
    figures: list[str]

    @classmethod
    def read(cls, folder: Path) -> "TrialResult":
        return cls.model_validate_json((folder / "result.json").read_bytes())

    def extras(self, folder: Path) -> Extras:
        figures = {caption: read_image(folder / f"{index}.png") for index, caption in enumerate(self.figures)}
        return Extras(self.extra_measures, figures)


@dataclass(frozen=True)
class Trials:
    """What a candidate's trials share. Each keeps its state in a folder of its own, to resume from."""

    dataset: Dataset
    line: Line
    candidate: Candidate
    seconds_each: float
    folder: Path

    def folder_of(self, sampled: Mapping[str, Any]) -> Path:
        return self.folder / sha256(json.dumps(sampled, sort_keys=True).encode()).hexdigest()[:12]

    def outcome_of(self, sampled: Mapping[str, Any]) -> Path:
        return self.folder_of(sampled) / "outcome"

    def run(self, sampled: dict[str, Any], tell: Tell) -> None:
        """Reports of an interrupted run are told again, so that early stopping decides as it did."""
        log = self.folder_of(sampled) / REPORTS_FILE
        told: list[tuple[int, dict[str, float]]] = json.loads(log.read_bytes()) if log.exists() else []
        for step, measures in told:
            tell(step, measures)

        def record(step: int, measures: Mapping[str, float]) -> None:
            if not told or step > told[-1][0]:
                told.append((step, dict(measures)))
                write_json(log, told)
                tell(step, measures)

        if not told or told[-1][0] < LAST_STEP:
            self._fit_and_score(sampled, record)

    def _fit_and_score(self, sampled: dict[str, Any], tell: Tell) -> None:
        trained = fit_model(
            self.dataset,
            self.line,
            self.candidate.family,
            settings_of(self.candidate, sampled),
            seconds=self.seconds_each,
            report=lambda done, measures: tell(round(FIT_STEPS * done), measures),
            checkpoints=self.folder_of(sampled),
        )
        model, extras = trained.model, trained.extras
        first_frames = islice(ranking_frames(self.dataset, model.card.role, self.line.seed), FIRST_LOOK_FRAMES)
        if (first_score := measure(model, first_frames).score) is not None:
            tell(FIRST_LOOK, {"score": first_score})
        outcome = measure(model, ranking_frames(self.dataset, model.card.role, self.line.seed))
        result = TrialResult(
            candidate=self.candidate.title,
            sampled=sampled,
            score=outcome.score or 0,
            validation=outcome.measures,
            extra_measures=extras.measures,
            figures=list(extras.figures),
        )
        with replacing(self.outcome_of(sampled)) as draft:
            model.save(draft / "model")
            write_json(draft / "result.json", result)
            for index, figure in enumerate(extras.figures.values()):
                write_image(draft / f"{index}.png", figure)
        tell(LAST_STEP, outcome.measures | {"score": result.score, "ranking_score": result.score})
