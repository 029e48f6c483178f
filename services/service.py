"""The entry point of a line's Bento. The models lie beside it, in models/."""

from pathlib import Path

from pickglass.serving.service import build_service

service = build_service(Path(__file__).parent)
