import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
from onnx import TensorProto, helper

from pickglass.runtime.engine import load_engine

THREADS = 4


def negating_network():
    given, negated = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["count"]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "negation", [given], [negated])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()


def test_the_first_call_runs_alone_and_the_rest_together(monkeypatch):
    engine, steps, rest = load_engine(negating_network()), [], Barrier(THREADS - 1, timeout=30)
    run = engine._run

    def watched(batch):
        steps.append("start")
        if len(steps) == 1:
            time.sleep(0.2)
        else:
            rest.wait()
        outputs = run(batch)
        steps.append("end")
        return outputs

    monkeypatch.setattr(engine, "_run", watched)
    batches = np.arange(THREADS, dtype=np.float32)[:, None]
    with ThreadPoolExecutor(THREADS) as pool:
        outputs = [output for (output,) in pool.map(engine, batches)]
    assert steps[:2] == ["start", "end"]
    assert np.array_equal(outputs, -batches)
