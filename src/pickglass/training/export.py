"""From a trained network to the ONNX that the runtime runs."""

import io
import warnings

import numpy as np
import torch
from torch import nn

from pickglass.errors import PickglassError
from pickglass.runtime.engine import load_engine

TOLERANCE = 2e-3


def export_onnx(network: nn.Module, shape: tuple[int, int, int], *, any_size: bool) -> bytes:
    """Export for inputs of `shape` (channels, height, width), and check that the engine agrees with torch."""
    example = 100 + 20 * torch.randn(1, *shape, generator=torch.Generator().manual_seed(0))
    return export_with_inputs(network, {"pixels": example}, any_size=any_size)


def export_with_inputs(network: nn.Module, examples: dict[str, torch.Tensor], *, any_size: bool) -> bytes:
    network.cpu().eval()
    sides = {2: "height", 3: "width"} if any_size else {}
    axes = {name: {0: "batch"} | {axis: f"{name}_{side}" for axis, side in sides.items()} for name in examples}
    content = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        # The tracing exporter takes a fifth of the time, and writes no path of this machine into the file.
        torch.onnx.export(
            network,
            tuple(examples.values()),
            content,  # type: ignore[arg-type]
            input_names=list(examples),
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
        outputs = network(*examples.values())
    expected = [output.numpy() for output in (outputs if isinstance(outputs, tuple) else (outputs,))]
    answers = load_engine(content.getvalue())(*(example.numpy() for example in examples.values()))
    for wanted, given in zip(expected, answers, strict=True):
        if not np.allclose(given, wanted, rtol=0, atol=TOLERANCE * max(float(np.abs(wanted).max()), 1)):
            raise PickglassError("the exported network does not give the trained network's output")
    return content.getvalue()
