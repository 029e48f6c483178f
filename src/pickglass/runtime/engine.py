"""Running an ONNX network: OpenVINO on the processor, or ONNX Runtime where it has CUDA."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.metadata import distributions
from threading import Lock, get_ident
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pickglass.errors import PickglassError
from pickglass.runtime.geometry import Image

NETWORK_FILE = "network.onnx"
MOST_SHAPES = 12
# OpenVINO's first call lets go of the GIL while it holds a C++ guard. A second thread there deadlocks the process.
_FIRST_RUN = Lock()


def as_batch(images: Sequence[Image]) -> NDArray[np.float32]:
    """Images as every network takes them: (batch, channels, height, width), from 0 to 255."""
    return np.stack([np.atleast_3d(image) for image in images]).astype(np.float32).transpose(0, 3, 1, 2)


class Engine(ABC):
    """A network that is safe to call from many threads, and each call uses one core."""

    _has_run = False

    def __call__(self, batch: NDArray[Any]) -> list[NDArray[Any]]:
        if not self._has_run:
            with _FIRST_RUN:
                if not self._has_run:
                    outputs, self._has_run = self._run(batch), True
                    return outputs
        return self._run(batch)

    @abstractmethod
    def _run(self, batch: NDArray[Any]) -> list[NDArray[Any]]: ...


class _OpenVino(Engine):
    def __init__(self, network: bytes, small: bool) -> None:
        import openvino

        self._core, self._network, self._small = openvino.Core(), network, small
        # Requests that no thread is using, by the shape that they were compiled for and their last thread.
        self._idle: Callable[[object], dict[int, Any]] = lru_cache(MOST_SHAPES)(lambda shape: {})

    def _compile(self, shape: tuple[int, ...] | None) -> Any:
        graph = self._core.read_model(self._network)
        if shape:
            graph.reshape(list(shape))
        # Left alone, OpenVINO takes bf16 where it can, and a threshold would not hold on the next processor.
        options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
        return self._core.compile_model(graph, "CPU", options).create_infer_request()

    def _run(self, batch: NDArray[Any]) -> list[NDArray[Any]]:
        shape = batch.shape if self._small else None
        idle = self._idle(shape)
        try:
            # A thread's own request is still in its core's cache.
            request = idle.pop(get_ident(), None) or idle.popitem()[1]
        except KeyError:
            request = self._compile(shape)
        outputs = list(request.infer(batch, share_inputs=True).to_tuple())
        idle[get_ident()] = request
        return outputs


class _OnnxRuntime(Engine):
    def __init__(self, network: bytes, small: bool) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # TF32 would round differently from the processor that set the threshold.
        wanted: dict[str, dict[str, int]] = {
            "CUDAExecutionProvider": {"use_tf32": 0},
            "CPUExecutionProvider": {},
        }
        providers = [item for item in wanted.items() if item[0] in onnxruntime.get_available_providers()]
        self._session = onnxruntime.InferenceSession(network, options, providers=providers)
        self._input = self._session.get_inputs()[0].name

    def _run(self, batch: NDArray[Any]) -> list[NDArray[Any]]:
        return self._session.run(None, {self._input: batch})


ENGINES = {"openvino": _OpenVino, "onnxruntime": _OnnxRuntime}


def load_engine(network: bytes, small: bool = False) -> Engine:
    """A `small` network compiles quickly, so it is compiled for each shape of input, and runs faster for it."""
    has_cuda = any(distributions(name="onnxruntime-gpu"))
    name = os.environ.get("PICKGLASS_ENGINE") or ("onnxruntime" if has_cuda else "openvino")
    if name not in ENGINES:
        raise PickglassError(f"PICKGLASS_ENGINE must be {' or '.join(ENGINES)}, not '{name}'")
    return ENGINES[name](network, small)
