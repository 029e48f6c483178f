"""The styles that a service can judge, and their models. Only those in use are in memory."""

import shutil
import tarfile
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path, PurePosixPath

from pickglass.config.strict import unknown
from pickglass.errors import PickglassError
from pickglass.factory.bundle import Bundle, bento_folder
from pickglass.files import replacing
from pickglass.rolls.errors import ConflictError, NotFoundError
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.model import Model
from pickglass.runtime.result import ModelStamp
from pickglass.serving.contents import Contents

STYLES_IN_MEMORY = 3
# Writes a style's model of some role into a folder.
Unpack = Callable[[Contents, str, Path], None]


class Styles:
    """Each model that is used is kept on a shelf by its id. So an open roll keeps its model through an upgrade."""

    def __init__(self, bentos: dict[str, Contents], unpack: Unpack, shelf: Path) -> None:
        self.bentos, self._unpack, self._shelf = bentos, unpack, shelf
        self._loading = threading.Lock()
        self._loaded = lru_cache(STYLES_IN_MEMORY)(self._load)

    @classmethod
    def of_bento(cls, contents: Contents, sources: Path, shelf: Path) -> "Styles":
        def unpack(_: Contents, role: str, target: Path) -> None:
            Model.load(sources / "models" / role).save(target)

        return cls({contents.line: contents}, unpack, shelf)

    @classmethod
    def of_bundle(cls, bundle: Bundle, folder: Path, shelf: Path) -> "Styles":
        def unpack(contents: Contents, role: str, target: Path) -> None:
            wanted = PurePosixPath("src", "models", role)
            with (
                tarfile.open(contents.checked_archive(bento_folder(folder, contents.line))) as archive,
                replacing(target) as draft,
            ):
                draft.mkdir()
                for member in archive:
                    if (name := PurePosixPath(member.name)).parent == wanted and (file := archive.extractfile(member)):
                        (draft / name.name).write_bytes(file.read())

        return cls(bundle.bentos, unpack, shelf)

    def bento(self, style: str | None) -> Contents:
        if style is None and len(self.bentos) == 1:
            return next(iter(self.bentos.values()))
        if style is None:
            raise PickglassError(f"say which `style`: {', '.join(self.bentos)}")
        if style not in self.bentos:
            raise NotFoundError(unknown("style", style, list(self.bentos)))
        return self.bentos[style]

    def inspector(self, style: str, stamps: list[ModelStamp]) -> Inspector:
        with self._loading:
            return self._loaded(style, tuple((stamp.id, stamp.version) for stamp in stamps))

    def _load(self, style: str, wanted: tuple[tuple[str, int | None], ...]) -> Inspector:
        return Inspector(*(self._model(style, model_id, version) for model_id, version in wanted))

    def _model(self, style: str, model_id: str, version: int | None) -> Model:
        folder, present = self._shelf / model_id, self.bentos.get(style)
        role = next((stamp.role for stamp in present.models if stamp.id == model_id), None) if present else None
        try:
            return Model.load(folder, version)
        except PickglassError:
            if present is None or role is None:
                raise ConflictError(f"model {model_id}, which began this roll, is gone; close the roll") from None
        shutil.rmtree(folder, ignore_errors=True)
        self._unpack(present, role, folder)
        return Model.load(folder, version)
