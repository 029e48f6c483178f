"""Fabric inspection, from a folder of cloth images to a service at line speed."""

from pickglass.privacy import silence_telemetry

silence_telemetry()
