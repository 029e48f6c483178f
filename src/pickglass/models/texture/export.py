"""The trained network as ONNX in 8-bit integers, which runs three times as fast."""

from itertools import count
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from pickglass.models.texture.network import WeaveNetwork
from pickglass.runtime.cues import OUTLINE_STEPS, ZERO

# One bit is left unused, so that sums cannot overflow on a processor without VNNI instructions.
LARGEST_WEIGHT = 63
CLIPPED_SHARE = 2e-5
INPUT_STEP = 1 / 8


class _Graph:
    def __init__(self, int8: bool) -> None:
        self.int8 = int8
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._names = (f"v{number}" for number in count())

    def add(self, operation: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self.nodes.append(helper.make_node(operation, names, [output := next(self._names)], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(array, name := next(self._names)))
        return name

    def rounded(self, name: str, seen: Tensor) -> str:
        """To 256 levels over the range that was seen."""
        if not self.int8:
            return name
        zero = np.array(128 if seen.min() < 0 else 0, np.uint8)
        highest = seen.abs().flatten().topk(int(CLIPPED_SHARE * seen.numel()) + 1).values[-1]
        step = np.array(max(float(highest), 1e-3) / (255 - int(zero)), np.float32)
        return self.add("DequantizeLinear", self.add("QuantizeLinear", name, step, zero), step, zero)

    def convolved(self, name: str, layer: nn.Conv2d, centre: Tensor | float = 0, spread: Tensor | float = 1) -> str:
        """The layer on `(input - centre) / spread`, which is folded into its weights."""
        assert layer.bias is not None
        weights = layer.weight / spread
        kernel: Any = weights.numpy()
        if self.int8:
            steps = weights.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-8) / LARGEST_WEIGHT
            whole = (weights / steps).round()
            kernel = self.add("DequantizeLinear", whole.numpy().astype(np.int8), steps.flatten().numpy(), axis=0)
            weights = whole * steps
        bias = layer.bias - (weights * centre).sum((1, 2, 3))
        shape = {"strides": layer.stride, "pads": [*layer.padding] * 2, "dilations": layer.dilation}
        return self.add("Conv", name, kernel, bias.numpy(), **shape)


@torch.no_grad()
def as_onnx(network: WeaveNetwork, cells: Tensor, int8: bool) -> bytes:
    """The cells show each layer the range of its values."""
    graph = _Graph(int8)

    def through(name: str, seen: Tensor, layer: Any, **scaling: Tensor) -> tuple[str, Tensor]:
        name = graph.convolved(name, fuse_conv_bn_eval(layer[0], layer[1]), **scaling)
        seen = layer(seen)
        return graph.rounded(graph.add("Relu", name) if len(layer) == 3 else name, seen), seen

    # OpenVINO runs the first layer in integers only with a step other than 1, applied before the transposition.
    planes = graph.add("DequantizeLinear", "cells", np.array(INPUT_STEP, np.float32), np.array(0, np.uint8))
    scaling = {"centre": network.centre * INPUT_STEP, "spread": network.spread * INPUT_STEP}
    first = through(
        graph.add("Transpose", planes, perm=[0, 3, 1, 2]), network.scaled(cells), network.near[0], **scaling
    )
    near = far = through(*first, network.near[1])
    for layer in network.far:
        far = through(*far, layer)
    doubled = graph.add("Resize", far[0], "", np.array([1, 1, 2, 2], np.float32), mode="nearest")
    features = graph.rounded(graph.add("Relu", graph.add("Add", near[0], doubled)), network.features(cells))
    presence = graph.convolved(features, network.presence)
    step, zero = np.array(1 / OUTLINE_STEPS, np.float32), np.array(ZERO, np.uint8)
    outline = graph.add("QuantizeLinear", graph.convolved(features, network.outline), step, zero)
    outline = graph.add("Transpose", outline, perm=[0, 2, 3, 1])
    inputs = [helper.make_tensor_value_info("cells", TensorProto.UINT8, ["batch", "rows", "columns", cells.shape[-1]])]
    kinds = {presence: TensorProto.FLOAT, outline: TensorProto.UINT8}
    outputs = [helper.make_tensor_value_info(name, kind, None) for name, kind in kinds.items()]
    whole = helper.make_graph(graph.nodes, "weave", inputs, outputs, graph.constants)
    return helper.make_model(whole, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()
