"""bundle.json: what a factory's bundle holds."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, field_serializer

from pickglass.config.factory import Factory
from pickglass.errors import PickglassError
from pickglass.serving.contents import Contents

BUNDLE_FILE, CHECKSUMS_FILE = "bundle.json", "SHA256SUMS"


class Bundle(BaseModel):
    format: Literal[1] = 1
    name: str
    factory: Factory
    bentos: dict[str, Contents]

    @field_serializer("factory")
    def _only_what_was_stated(self, factory: Factory) -> dict[str, Any]:
        # A line's grading overrides the factory's only where it was stated.
        return factory.model_dump(mode="json", exclude_unset=True)

    @classmethod
    def read(cls, folder: Path) -> "Bundle":
        try:
            return cls.model_validate_json((folder / BUNDLE_FILE).read_bytes())
        except ValueError:
            raise PickglassError(f"{folder / BUNDLE_FILE} is damaged, or comes from a later release") from None

    @property
    def host(self) -> Contents:
        """The Bento that a machine starts. All of a bundle's share their code, so it serves the others' models too."""
        return self.bentos[min(self.bentos)]

    def in_words(self) -> list[str]:
        return [
            f"  {bento.tag}  {stamp.role} {stamp.family} {stamp.id}"
            + f", version {stamp.version}" * bool(stamp.version)
            for bento in self.bentos.values()
            for stamp in bento.models
        ]


def bento_folder(bundle: Path, line: str) -> Path:
    return bundle / "bentos" / line
