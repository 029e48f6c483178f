"""From a line's folder to its manifest."""

import json
from collections import Counter

from pickglass.data.layouts import scan
from pickglass.data.manifest import Manifest, SplitName
from pickglass.data.splits import assign_splits
from pickglass.errors import PickglassError
from pickglass.files import write_json
from pickglass.progress import say
from pickglass.stages import Stage


def ingest(stage: Stage) -> None:
    paths, shares = stage.paths, stage.line.split
    earlier: dict[str, SplitName] = {}
    if paths.splits.exists():
        try:
            earlier = json.loads(paths.splits.read_bytes())["splits"]
        except (ValueError, KeyError):
            raise PickglassError(f"{paths.splits} is damaged; restore it with git") from None
    samples, orphans = scan(paths.data.relative_to(paths.root))
    assign_splits(samples, {"validation": shares.validation, "test": shares.test}, earlier)
    # Images that left stay listed, so that one which comes back returns to its split.
    splits = earlier | {sample.digest: sample.split for sample in samples if sample.digest}
    write_json(paths.splits, {"format": 1, "splits": dict(sorted(splits.items()))})
    write_json(paths.manifest, Manifest.of(paths.data, samples, orphans))
    counts = Counter(sample.split for sample in samples)
    say(f"{paths.name}: {counts['train']} training, {counts['validation']} validation and {counts['test']} test images")
