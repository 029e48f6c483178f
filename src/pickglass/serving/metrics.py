"""What Prometheus reads. No label holds a caller's text, so their number is bounded."""

from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, values
from prometheus_client.core import GaugeMetricFamily

from pickglass.serving.drift import Reading

# BentoML points the client at memory-mapped files, and a write to one on a full disk kills the process.
values.ValueClass = values.MutexValue


class Metrics:
    def __init__(self, drift: Callable[[], dict[str, dict[str, Reading]]]) -> None:
        self._drift = drift
        self.registry = own = CollectorRegistry()
        self.frames = Counter("pickglass_frames", "Frames inspected", ["line", "verdict"], registry=own)
        self.defects = Counter("pickglass_defects", "Defects found in frames", ["line", "kind"], registry=own)
        self.seconds = Histogram("pickglass_inspection_seconds", "From upload to result", ["line"], registry=own)
        self.refusals = Counter("pickglass_refusals", "Requests refused", ["status"], registry=own)
        ProcessCollector(registry=own)
        own.register(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        meanings = {
            "value": ("pickglass_drift", "A measure of the latest frames"),
            "trained": ("pickglass_drift_baseline", "The same measure in training"),
            "drifting": ("pickglass_drifting", "1 where the two are too far apart"),
        }
        lines = self._drift()
        for field, (name, meaning) in meanings.items():
            family = GaugeMetricFamily(name, meaning, labels=["line", "measure"])
            for line, readings in lines.items():
                for measure, reading in readings.items():
                    family.add_metric([line, measure], getattr(reading, field))
            yield family
