"""The one way to measure a model of either role."""

from collections.abc import Iterable

from pickglass.data.examples import Example
from pickglass.evaluation.classifiers import evaluate_classifier
from pickglass.evaluation.finders import evaluate_finder
from pickglass.evaluation.outcome import Outcome
from pickglass.runtime.model import Model


def measure(model: Model, frames: Iterable[Example]) -> Outcome:
    return (evaluate_finder if model.card.role == "finder" else evaluate_classifier)(model, frames)
