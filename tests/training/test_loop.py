import numpy as np
import pytest
import torch
from torch import nn

from pickglass.config.line import Augment
from pickglass.config.schedule import Schedule
from pickglass.errors import PickglassError
from pickglass.models.family import Job
from pickglass.training.loop import device, seed_torch, train_network


def train(schedule, report=lambda done, measures: None, scores=None, seconds=600, checkpoints=None):
    seed_torch(0, most_threads=1)
    network = nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.Dropout(0.1), nn.Conv2d(4, 1, 3))
    job = Job([], [], False, Augment(), 0, seconds, report, checkpoints=checkpoints)
    train_network(
        network,
        job,
        schedule,
        batch_of=lambda rng: [rng.standard_normal((2, 2, 8, 8), np.float32)],
        loss_of=lambda batch: (network(batch).float() - 1).square().mean(),
        validate=lambda: {
            "score": next(scores) if scores else network(torch.zeros(1, 2, 8, 8, device=device())).mean().item()
        },
    )
    return torch.cat([weight.flatten().float() for weight in network.state_dict().values()])


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, optimizer):
    schedule = Schedule(steps=40, validations=4, optimizer=optimizer)

    def interrupt(done, measures):
        if done == 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(schedule, interrupt, checkpoints=tmp_path)
    reports = []
    resumed = train(schedule, lambda done, measures: reports.append(done), checkpoints=tmp_path)
    assert reports == [0.75, 1] and torch.equal(resumed, train(schedule))


def test_it_stops_when_validation_stops_gaining():
    reports = []
    train(Schedule(steps=80, patience=2), lambda done, measures: reports.append(done), iter([1, 2, 1, 1, 9]))
    assert reports == [0.125, 0.25, 0.375, 0.5]


def test_a_time_budget_ends_a_run_that_would_not_fit():
    reports = []
    train(Schedule(steps=10**9, patience=99), lambda done, measures: reports.append(done), seconds=0.2)
    assert reports[-1] == 1


def test_divergence_is_an_error_and_not_a_model():
    with pytest.raises(PickglassError, match="diverged"):
        train(Schedule(steps=40, optimizer="sgd", learning_rate=1e30, anneal=False))
