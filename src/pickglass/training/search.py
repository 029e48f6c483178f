"""Searching one candidate's settings with Ray Tune, Optuna and early stopping. Import it inside `ray_running`."""

import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import optuna
import ray
from ray import tune
from ray.exceptions import RayError
from ray.tune.experiment import Trial
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from pickglass.config.line import Dimension, Search
from pickglass.errors import PickglassError, listing
from pickglass.models.candidates import settings_of, space_of
from pickglass.progress import say
from pickglass.training.depot import FarTrials
from pickglass.training.trial import LAST_STEP, TrialResult, Trials

# Trials are compared after about a third and two thirds of the fit, and at the first look.
FIRST_RUNG = LAST_STEP // 8
RANDOM_TRIALS = 5
MOST_RESTARTS = 3


class TrialLog(Protocol):
    def start(self, trial: str, settings: Mapping[str, Any]) -> None: ...
    def log(self, trial: str | None, step: int, measures: Mapping[str, float]) -> None: ...
    def end(self, trial: str, ending: str, failed: bool = False) -> None: ...


def _distribution(part: Dimension) -> optuna.distributions.BaseDistribution:
    if part.choices:
        # By position, since Optuna takes only scalars as choices.
        return optuna.distributions.CategoricalDistribution(range(len(part.choices)))
    if isinstance(part.low, int) and isinstance(part.high, int):
        return optuna.distributions.IntDistribution(part.low, part.high, log=part.log)
    assert part.low is not None and part.high is not None
    return optuna.distributions.FloatDistribution(part.low, part.high, log=part.log)


def _sampled(space: dict[str, Dimension], config: Mapping[str, Any]) -> dict[str, Any]:
    return {name: part.choices[config[name]] if part.choices else config[name] for name, part in space.items()}


def _default_point(space: dict[str, Dimension], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The point of the space that is nearest to the family's defaults. It is tried first."""
    point: dict[str, Any] = {}
    for name, part in space.items():
        if part.choices:
            point[name] = part.choices.index(defaults[name]) if defaults[name] in part.choices else 0
        else:
            assert part.low is not None and part.high is not None
            point[name] = min(max(defaults[name] or part.low, part.low), part.high)
    return point


def _trainable(config: dict[str, Any], trials: Trials | FarTrials, space: dict[str, Dimension]) -> None:
    def tell(step: int, measures: Mapping[str, float]) -> None:
        # Optuna wants a score in every report. Equal ones stop no trial.
        tune.report({"step": step, "score": measures.get("score", 0), "measures": dict(measures)})

    try:
        trials.run(_sampled(space, config), tell)
    except Exception as error:
        # Raising would have Tune try again, which only helps a trial whose process or node was lost.
        cause = str(error) if isinstance(error, PickglassError) else repr(error)
        tune.report({"step": 0, "score": 0, "measures": {}, "cause": cause})


class _Recorder(tune.Callback):
    """Runs on the driver, so that workers need no way to the tracking server."""

    def __init__(self, trials: Trials, log: TrialLog, count: int) -> None:
        self.trials, self.log, self.count = trials, log, count
        self.names: dict[str, str] = {}
        self.steps: dict[str, int] = {}
        self.finished: list[Path] = []
        self.failures: list[str] = []

    def _sampled(self, trial: Trial) -> dict[str, Any]:
        return _sampled(space_of(self.trials.candidate), trial.config)

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        if trial.trial_id not in self.names:
            self.names[trial.trial_id] = name = f"trial {len(self.names) + 1}"
            self.log.start(name, settings_of(self.trials.candidate, self._sampled(trial)).model_dump(mode="json"))

    def on_trial_result(self, iteration: int, trials: list[Trial], trial: Trial, result: Any, **info: Any) -> None:
        # A restarted trial tells its earlier reports again.
        if result["step"] > self.steps.get(trial.trial_id, -1):
            self.steps[trial.trial_id] = result["step"]
            self.log.log(self.names[trial.trial_id], result["step"], result["measures"])

    def on_trial_recover(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self.on_trial_start(iteration, trials, trial)
        say(f"{self.trials.candidate.title} {self.names[trial.trial_id]} lost its process or node, and will resume")

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        if cause := trial.last_result.get("cause"):
            self._fail(trial, cause)
        elif trial.last_result["step"] < LAST_STEP:
            self._end(trial, "stopped early")
        else:
            self.finished.append(self.trials.outcome_of(self._sampled(trial)))
            self._end(trial, f"scored {trial.last_result['score']:.3f}")

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self.on_trial_start(iteration, trials, trial)
        self._fail(trial, "its process kept dying; it may need more memory than the node has")

    def _fail(self, trial: Trial, cause: str) -> None:
        self.failures.append(cause)
        self._end(trial, f"failed: {cause}", failed=True)

    def _end(self, trial: Trial, ending: str, failed: bool = False) -> None:
        name = self.names[trial.trial_id]
        self.log.end(name, ending, failed)
        shown = {key: round(v, 5) if isinstance(v, float) else v for key, v in self._sampled(trial).items()}
        say(f"{self.trials.candidate.title} {name} of {self.count} {ending} {shown or ''}")


def _resources(parallel: int) -> dict[str, float]:
    """An equal share of one machine. Where there are GPUs, several trials share one."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    if not nodes:
        raise PickglassError("no node of the Ray cluster has a core to give; start one with `pickglass node --join`")
    nodes = [node for node in nodes if node.get("GPU")] or nodes
    each_node = -(-parallel // len(nodes))
    gpus = min(node.get("GPU", 0) for node in nodes)
    cpus = min(node["CPU"] for node in nodes) / each_node
    return {"cpu": int(cpus) or cpus, "gpu": 1 / -(-each_node // gpus) if gpus else 0}


def trial_count(trials_wanted: int, space: dict[str, Dimension]) -> int:
    """A space of a few choices is not searched for longer than it has points."""
    points = 1
    for part in space.values():
        points *= len(part.choices) if part.choices else trials_wanted
    return min(trials_wanted, points)


def search(trials: Trials, budget: Search, log: TrialLog, *, shared_disk: bool = True) -> Path:
    """The folder of the best trial's outcome. One trial at a time gives the same result on every run."""
    space = space_of(trials.candidate)
    count = trial_count(budget.trials, space)
    recorder = _Recorder(trials, log, count)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # A restarted trial tells its earlier reports again.
    warnings.filterwarnings("ignore", "The reported value is ignored")
    searcher = None
    if space:
        searcher = OptunaSearch(
            {name: _distribution(part) for name, part in space.items()},
            metric="score",
            mode="max",
            points_to_evaluate=[_default_point(space, settings_of(trials.candidate).model_dump(mode="json"))],
            sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=trials.line.seed),
        )
    stopper = ASHAScheduler("step", "score", "max", max_t=LAST_STEP, grace_period=FIRST_RUNG, reduction_factor=2)
    trainable = tune.with_parameters(_trainable, trials=trials if shared_disk else FarTrials(trials), space=space)
    restarts = tune.FailureConfig(max_failures=MOST_RESTARTS)
    with tempfile.TemporaryDirectory() as scratch:
        tuner = tune.Tuner(
            tune.with_resources(trainable, _resources(budget.parallel_trials)),
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                scheduler=stopper,
                num_samples=count,
                max_concurrent_trials=budget.parallel_trials,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(storage_path=scratch, callbacks=[recorder], failure_config=restarts, verbose=0),
        )
        try:
            tuner.fit()
        except (RuntimeError, RayError, tune.TuneError) as error:
            cause = str(error).strip().splitlines()[-1 if isinstance(error, tune.TuneError) else 0]
            raise PickglassError(f"Ray stopped the search, which `dvc repro` will resume: {cause}") from None
    if not recorder.finished:
        raise PickglassError(f"no trial of {trials.candidate.title} finished:{listing(sorted(set(recorder.failures)))}")
    best = max(sorted(recorder.finished), key=lambda outcome: TrialResult.read(outcome).score)
    log.log(None, 0, {"ranking_score": TrialResult.read(best).score})
    return best
