"""The images that a registered version learned from, out of DVC's cache or remote."""

import json
from pathlib import Path

from pickglass.config.params import read_yaml
from pickglass.errors import PickglassError
from pickglass.files import write_json
from pickglass.registry.versions import RegisteredModel
from pickglass.workspace.layout import LinePaths
from pickglass.workspace.tools import dvc

POINTER_FILE, SPLITS_FILE = "data.dvc", "splits.json"
# Always the same name, so that the next checkout clears what a killed one left.
PASSING_POINTER = "pickglass-checkout.dvc"
MAX_LOCK_BYTES = 64 << 20


def data_record(paths: LinePaths) -> dict[str, bytes]:
    """What the registry keeps of a line's data: DVC's pointer to the images that were ingested, and their splits."""
    ingested = read_yaml(paths.root / "dvc.lock", MAX_LOCK_BYTES)["stages"][f"ingest@{paths.name}"]["deps"]
    (images,) = (entry for entry in ingested if paths.root / entry["path"] == paths.data)
    # DVC reads YAML, of which JSON is a part.
    pointer = json.dumps({"outs": [images | {"path": paths.name}]})
    return {POINTER_FILE: pointer.encode(), SPLITS_FILE: paths.splits.read_bytes()}


def check_out(paths: LinePaths, registered: RegisteredModel, number: int) -> Path:
    """The folder that now holds `images` and their splits. The line's own data is left alone."""
    version = registered.version(number)
    folder = paths.build / "checkouts" / f"{registered.role}-{number}"
    (images,) = json.loads(registered.artifact(version, POINTER_FILE))["outs"]
    folder.mkdir(parents=True, exist_ok=True)
    # DVC passes over a pointer that git ignores, so it cannot lie in the folder itself.
    pointer = paths.root / PASSING_POINTER
    write_json(pointer, {"outs": [images | {"path": str(folder.relative_to(paths.root) / "images")}]})
    try:
        dvc(paths.root, "checkout", str(pointer))
    except PickglassError:
        dvc(paths.root, "pull", str(pointer))
    finally:
        pointer.unlink()
    (folder / SPLITS_FILE).write_bytes(registered.artifact(version, SPLITS_FILE))
    return folder
