"""Searching each candidate, and keeping the best model of each role."""

import json
import shutil
from collections import defaultdict
from hashlib import sha256
from pathlib import Path

from pickglass.config.line import Augment
from pickglass.files import replacing, write_json
from pickglass.models import family_named
from pickglass.models.candidates import space_of
from pickglass.progress import say
from pickglass.registry.runs import search_runs
from pickglass.registry.store import Registry
from pickglass.stages import Stage
from pickglass.stages.inputs import dataset_of
from pickglass.training.cluster import ray_running
from pickglass.training.trial import TrialResult, Trials


def train(stage: Stage) -> None:
    paths, dataset, registry = stage.paths, dataset_of(stage), Registry(stage.workspace)
    line = stage.line.model_copy(update={"augment": Augment.model_validate_json(paths.recipe.read_bytes())})
    # An interrupted search resumes only with the same data, settings and code.
    inputs = json.dumps([stage.plan, line.augment.model_dump(), dataset.manifest.data_hash])
    searches = stage.workspace.root / ".pickglass" / "searches" / paths.name
    progress = searches / sha256(inputs.encode()).hexdigest()[:16]
    best: dict[str, list[Path]] = defaultdict(list)
    cluster = stage.workspace.params.ray_address
    with ray_running(cluster):
        from pickglass.training.search import search, trial_count

        for candidate in line.candidates:
            rounds = -(-trial_count(line.search.trials, space_of(candidate)) // line.search.parallel_trials)
            trials = Trials(dataset, line, candidate, 60 * line.search.minutes / rounds, progress / candidate.title)
            say(f"{paths.name}: searching {candidate.title}")
            with search_runs(registry, paths.name, candidate.title, {"data_hash": dataset.manifest.data_hash}) as runs:
                outcome = search(trials, line.search, runs, shared_disk=not cluster)
            best[family_named(candidate.family).role].append(outcome)
    with replacing(paths.models) as draft:
        for role, outcomes in best.items():
            outcomes.sort(key=lambda outcome: -TrialResult.read(outcome).score)
            shutil.copytree(outcomes[0], draft / role)
            write_json(draft / role / "candidates.json", [TrialResult.read(outcome) for outcome in outcomes])
            say(f"{paths.name}: the best {role} is {TrialResult.read(outcomes[0]).candidate}")
        write_json(
            draft / "settings.json", line.model_dump(include={"augment", *stage.plan["settings"]} - {"candidates"})
        )
    shutil.rmtree(searches)
