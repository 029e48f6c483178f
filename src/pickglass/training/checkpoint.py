"""The torch loop's state on disk, as safetensors, so that resuming loads no pickle."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from pickglass.files import replacing

FILE = "loop.safetensors"


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0
    validations: int = 0
    best_at: int = 0
    best_score: float = 0
    finished: bool = False
    best_weights: dict[str, Tensor] = field(default_factory=dict)


def save_checkpoint(folder: Path | None, network: nn.Module, optimizer: Optimizer, progress: Progress) -> None:
    if folder is None:
        return
    counters = dict(vars(progress))
    parts = {"network": network.state_dict(), "best": counters.pop("best_weights")} | optimizer.state_dict()["state"]
    tensors = {
        f"{part}/{name}": tensor.detach().cpu().contiguous()
        for part, state in parts.items()
        for name, tensor in state.items()
    }
    with replacing(folder / FILE) as draft:
        save_file(tensors, draft, {"progress": json.dumps(counters)})


def restore_checkpoint(folder: Path | None, network: nn.Module, optimizer: Optimizer) -> Progress | None:
    if folder is None or not (folder / FILE).exists():
        return None
    parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
    with safe_open(folder / FILE, "pt") as file:
        counters = json.loads(file.metadata()["progress"])
        for key in file.keys():  # noqa: SIM118
            part, name = key.split("/", 1)
            parts[part][name] = file.get_tensor(key)
    network.load_state_dict(parts.pop("network"))
    progress = Progress(**counters, best_weights=parts.pop("best"))
    optimizer.load_state_dict(optimizer.state_dict() | {"state": {int(part): parts[part] for part in parts}})
    # A fused optimizer needs its moments laid out in memory as the weights are.
    for weight, state in optimizer.state.items():
        for name, moment in state.items():
            if moment.shape == weight.shape:
                state[name] = weight.detach().clone().copy_(moment)
    return progress
