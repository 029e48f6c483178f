"""Fitting the `texture` family."""

from pickglass.errors import PickglassError
from pickglass.models.family import Extras, Fitted, Job
from pickglass.models.texture import Settings
from pickglass.models.texture.choice import Bench
from pickglass.runtime.engine import NETWORK_FILE, load_engine
from pickglass.runtime.heads.texture import CueName, TextureSettings
from pickglass.sampling import evenly

MOST_HELD_OUT = 300


def fit(job: Job, settings: Settings) -> Fitted:
    names = [name for name in dict.fromkeys(settings.cues) if job.colour or name != "tints"]
    if not names:
        raise PickglassError("the cue `tints` needs colour images")
    files = {}
    if "network" in names:
        # Without the network, torch is never imported.
        from pickglass.models.texture.teaching import taught_network

        files[NETWORK_FILE] = taught_network(job, settings)
    network = load_engine(files[NETWORK_FILE], small=True) if files else None
    bench = Bench(names, network, evenly(job.validation, MOST_HELD_OUT), job.seed)
    # Only `tints` sees colour, and only `specks` keeps its full reach on a weave that was not trained on.
    kept: set[CueName] = {name for name in names if name in ("specks", "tints")}
    budget = job.false_alarms_per_pixel
    scales = bench.choose(budget, settings.tolerance, kept)
    measures = {f"merit of {name} alone": bench.merit(bench.scales([name], budget)) for name in names}
    measures[f"merit of those kept: {', '.join(scales)}"] = bench.merit(scales)
    kept_files = files if "network" in scales else {}
    return Fitted(TextureSettings(cues=scales), kept_files, least_threshold=1, calibrated=True, extras=Extras(measures))
