"""The one torch loop."""

import math
import os
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pickglass.config.schedule import Schedule
from pickglass.errors import PickglassError
from pickglass.models.family import Job
from pickglass.runtime.threads import CORES
from pickglass.training.checkpoint import Progress, restore_checkpoint, save_checkpoint

WARM_UP = 0.05
MAX_GRADIENT_NORM = 5


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def seed_torch(seed: int, most_threads: int = CORES) -> None:
    """Call this before building a network, so that the seed decides its first weights."""
    torch.manual_seed(seed)
    # Ray tells a trial its share of the cores in this variable.
    torch.set_num_threads(min(most_threads, CORES, int(os.environ.get("OMP_NUM_THREADS") or CORES)))
    torch.backends.cudnn.deterministic = True


def _half_precision(on: torch.device) -> torch.dtype | None:
    if on.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    # Without these instructions, bf16 is emulated and slower than fp32.
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


def _optimizer(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    if schedule.optimizer == "sgd":
        return torch.optim.SGD(weights, momentum=schedule.momentum, weight_decay=schedule.weight_decay)
    return torch.optim.AdamW(weights, weight_decay=schedule.weight_decay, fused=True)


def _rate(schedule: Schedule, done: float) -> float:
    factor = min(done / WARM_UP, 0.51 + 0.49 * math.cos(math.pi * done)) if schedule.anneal else 1
    return schedule.learning_rate * factor


def train_network(
    network: nn.Module,
    job: Job,
    schedule: Schedule,
    *,
    batch_of: Callable[[np.random.Generator], Sequence[NDArray[Any]]],
    loss_of: Callable[..., Tensor],
    validate: Callable[[], dict[str, float]],
) -> None:
    """Train in place, and leave the weights with the best validation `score`, in eval mode on the processor.

    `loss_of` takes a batch's arrays as tensors on `device()`. `validate` runs in eval mode with no gradients.
    """
    on = device()
    network.to(on).to(memory_format=torch.channels_last)
    half = _half_precision(on) if schedule.mixed_precision else None
    scaler = torch.GradScaler(on.type, enabled=half == torch.float16)
    optimizer = _optimizer(network, schedule)
    progress = restore_checkpoint(job.checkpoints, network, optimizer) or Progress()
    started, losses = time.monotonic() - progress.seconds, []
    # torch.manual_seed would take a millisecond a step, seeding devices that are not there.
    dropout = (
        torch.cuda.default_generators[torch.cuda.current_device()] if on.type == "cuda" else torch.default_generator
    )
    network.train()
    while not progress.finished:
        progress.step += 1
        progress.seconds = time.monotonic() - started
        done = progress.step / schedule.steps
        # A run that will not fit its time anneals by the clock. One that fits stays repeatable.
        if progress.seconds > job.seconds / 2:
            done = min(max(done, progress.seconds / job.seconds), 1)
        # Each step has its own seed, so that a resumed run repeats an unbroken one.
        rng = np.random.default_rng((job.seed, progress.step))
        dropout.manual_seed(int(rng.integers(1 << 62)))
        for group in optimizer.param_groups:
            group["lr"] = _rate(schedule, done)
        with torch.autocast(on.type, half, enabled=half is not None):
            loss = loss_of(*(torch.as_tensor(array, device=on) for array in batch_of(rng)))
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.detach().float())
        if int(done * schedule.validations) > progress.validations:
            measures = {"loss": torch.stack(losses).mean().item()}
            if not math.isfinite(measures["loss"]):
                raise PickglassError("training diverged: the loss is not a number; lower `learning_rate`")
            with torch.no_grad():
                network.eval()
                measures |= validate()
                network.train()
            _record(progress, network, measures["score"], done, schedule)
            save_checkpoint(job.checkpoints, network, optimizer, progress)
            job.report(done, measures)
            losses = []
    network.load_state_dict(progress.best_weights)
    network.cpu().eval()


def _record(progress: Progress, network: nn.Module, score: float, done: float, schedule: Schedule) -> None:
    progress.validations = int(done * schedule.validations)
    if score >= progress.best_score or not progress.best_weights:
        progress.best_score, progress.best_at = score, progress.validations
        progress.best_weights = deepcopy(network.state_dict())
    progress.finished = done >= 1 or progress.validations - progress.best_at >= schedule.patience
