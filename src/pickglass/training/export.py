"""From a trained network to the ONNX that the runtime runs."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from pickglass.errors import PickglassError
from pickglass.runtime.engine import load_engine

TOLERANCE = 2e-3


def export_onnx(network: nn.Module, shape: tuple[int, int, int], *, any_size: bool) -> bytes:
    """Export for inputs of `shape` (channels, height, width), and check that the engine agrees with torch."""
    example = 100 + 20 * torch.randn(1, *shape, generator=torch.Generator().manual_seed(0))
    axes = {0: "batch"} | ({2: "height", 3: "width"} if any_size else {})
    content = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        # The tracing exporter takes a fifth of the time, and writes no path of this machine into the file.
        torch.onnx.export(
            network.cpu().eval(),
            (example,),
            content,  # type: ignore[arg-type]
            input_names=["pixels"],
            dynamic_axes={"pixels": axes},
            opset_version=17,
            dynamo=False,
        )
    check_export(content.getvalue(), network, example, TOLERANCE)
    return content.getvalue()


@torch.no_grad()
def check_export(
    content: bytes, network: nn.Module, example: torch.Tensor, tolerance: float, spread: Callable[..., Any] = np.max
) -> None:
    """The `spread` of each output's errors must be within a share of its largest value."""
    outputs = network(example)
    expected = [output.numpy() for output in (outputs if isinstance(outputs, tuple) else (outputs,))]
    for wanted, given in zip(expected, load_engine(content)(example.numpy()), strict=True):
        if not spread(np.abs(given - wanted)) <= tolerance * max(float(np.abs(wanted).max()), 1):
            raise PickglassError("the exported network does not give the trained network's output")
