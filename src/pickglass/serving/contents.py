"""What a Bento holds. The same record lies inside the Bento and beside its archive."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from pickglass.errors import PickglassError
from pickglass.files import checksum
from pickglass.runtime.result import ModelStamp

CONTENTS_FILE = "contents.json"


class Contents(BaseModel):
    format: Literal[1] = 1
    line: str
    # The hash of the models, the code and the libraries' versions.
    version: str
    models: list[ModelStamp]
    # Of the archive, so it is known only beside it.
    sha256: str | None = None

    @property
    def tag(self) -> str:
        return f"{self.line}:{self.version}"

    @property
    def archive(self) -> str:
        return f"{self.line}.bento"

    @classmethod
    def find(cls, folder: Path) -> "Contents | None":
        path = folder / CONTENTS_FILE
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else None
        except ValueError:
            raise PickglassError(f"{path} is damaged, or comes from a later release") from None

    def is_whole(self, folder: Path) -> bool:
        return (folder / self.archive).is_file() and checksum(folder / self.archive) == self.sha256

    def checked_archive(self, folder: Path) -> Path:
        if not self.is_whole(folder):
            raise PickglassError(f"{folder / self.archive} is damaged: it does not match its checksum. Build it again")
        return folder / self.archive
