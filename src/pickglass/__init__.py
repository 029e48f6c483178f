"""Fabric inspection, from a folder of cloth images to a service at line speed."""

import os

from pickglass.privacy import silence_telemetry

silence_telemetry()
# torch's threads spin while they wait for each other, which made training twenty times slower on a busy machine.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
