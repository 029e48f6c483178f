"""anomalib's side of the benchmark. It runs in an environment of its own, and imports nothing of ours.

`fit FOLDER MODEL` learns from FOLDER/train.npz, writes heat maps of FOLDER/test.npy, and exports to OpenVINO.
`time FOLDER MODEL` prints the Mpixel/s of each export, at each scheduling.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import openvino

TILE = 256
SECONDS = 2
MEAN, SPREAD = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).reshape(2, 1, 3, 1, 1)


def normalised(tiles: np.ndarray) -> np.ndarray:
    return (tiles[:, None].astype(np.float32) / 255 - MEAN) / SPREAD


def fit(folder: Path, name: str) -> None:
    import nncf
    import torch
    from anomalib.models.image.anomaly_dino.torch_model import AnomalyDINOModel
    from anomalib.models.image.padim.torch_model import PadimModel
    from anomalib.models.image.patchcore.torch_model import PatchcoreModel
    from torch.nn.functional import adaptive_max_pool2d, interpolate

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    method, _, backbone = name.partition("-")
    train, masks = np.load(folder / "train.npz").values()
    side = 448 if method == "anomalydino" else TILE
    if method == "patchcore":
        model = PatchcoreModel(["layer2", "layer3"], backbone)
    elif method == "padim":
        model = PadimModel(backbone)
    else:
        model = AnomalyDINOModel(encoder_name="vit_small_patch14_reg4_dinov2")
        train, masks = (train, masks) if masks.any() else (train[::4], masks[::4])

    def batch(tile: np.ndarray) -> torch.Tensor:
        return interpolate(torch.from_numpy(normalised(tile[None])), side, mode="bicubic")

    model.train()
    for tile, mask in zip(train, masks, strict=True):
        model(batch(tile))
        if method != "padim":
            # A bank of patches can leave out the labelled defects. PaDiM needs whole images.
            patches = model.embedding_store[-1]
            marked = adaptive_max_pool2d(torch.from_numpy(mask[None]).float(), round(len(patches) ** 0.5))
            model.embedding_store[-1] = patches[marked.flatten() == 0]
    model.subsample_embedding(0.1 if masks.any() else 0.01) if method == "patchcore" else model.fit()
    model.eval()
    maps = [interpolate(model(batch(tile)).anomaly_map, TILE)[0, 0].numpy() for tile in np.load(folder / "test.npy")]
    np.save(folder / f"{name}-maps.npy", maps)

    class HeatOnly(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, pixels: torch.Tensor) -> torch.Tensor:
            return self.model(interpolate(pixels, side, mode="bicubic") if side != TILE else pixels).anomaly_map

    example = torch.from_numpy(normalised(train[:1]))
    torch.onnx.export(HeatOnly().eval(), (example,), folder / f"{name}.onnx", dynamo=False)
    exported = openvino.convert_model(folder / f"{name}.onnx")
    samples = nncf.Dataset([normalised(tile[None]) for tile in train[:16]])
    openvino.save_model(exported, folder / f"{name}-default.xml", compress_to_fp16=False)
    openvino.save_model(nncf.quantize(exported, samples, subset_size=16), folder / f"{name}-int8.xml")


def speeds(folder: Path, name: str) -> dict[str, float]:
    tiles = [normalised(tile[None]) for tile in np.load(folder / "test.npy")[:16]]
    found = {}
    for precision in ("default", "int8"):
        for hint in ("LATENCY", "THROUGHPUT"):
            compiled = openvino.Core().compile_model(
                folder / f"{name}-{precision}.xml", "CPU", {"PERFORMANCE_HINT": hint}
            )
            queue = openvino.AsyncInferQueue(compiled)
            for seconds in (SECONDS / 4, SECONDS):
                start, count = time.perf_counter(), 0
                while time.perf_counter() - start < seconds:
                    queue.start_async([tiles[count % len(tiles)]], share_inputs=True)
                    count += 1
                queue.wait_all()
                speed = count * TILE**2 / 1e6 / (time.perf_counter() - start)
            found[f"{precision} {hint.lower()}"] = round(speed, 2)
    return found


if __name__ == "__main__":
    action, folder, name = sys.argv[1:]
    if action == "fit":
        fit(Path(folder), name)
    else:
        print(json.dumps(speeds(Path(folder), name)))
