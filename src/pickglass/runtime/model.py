"""A model folder: card.json and its weights. Its identity is the hash of that content."""

import json
from collections.abc import Mapping
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from pickglass.config.strict import naming_mistakes
from pickglass.errors import PickglassError
from pickglass.files import replacing, write_json
from pickglass.runtime.card import FORMAT, Card
from pickglass.runtime.heads import ClassifierHead, FinderHead, load_head
from pickglass.runtime.result import ModelStamp

CARD_FILE = "card.json"


def _identity(content: dict[str, Any]) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


class Model:
    def __init__(self, card: Card, files: Mapping[str, bytes], version: int | None = None) -> None:
        digests = {name: sha256(content).hexdigest() for name, content in sorted(files.items())}
        self.card = card.model_copy(update={"files": digests})
        self.files = files
        self.version = version
        # A loaded model keeps its stored content, so that its identity outlives new fields of the card.
        self._content = self.card.model_dump(mode="json")

    @classmethod
    def load(cls, folder: Path | str, version: int | None = None) -> "Model":
        folder = Path(folder)
        if not (folder / CARD_FILE).is_file():
            raise PickglassError(f"{folder} is not a model folder: it has no {CARD_FILE}")
        try:
            content = json.loads((folder / CARD_FILE).read_bytes())
            stated_id, stated_format = content.pop("id"), int(content["format"])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise PickglassError(f"{folder / CARD_FILE} is damaged: it is not a model's card") from None
        if stated_format > FORMAT:
            raise PickglassError(f"{folder} has model format {stated_format}; upgrade Pickglass to open it")
        if _identity(content) != stated_id:
            raise PickglassError(f"{folder / CARD_FILE} is damaged or was edited: it does not match its id")
        with naming_mistakes(str(folder / CARD_FILE)):
            card = Card.model_validate(content)
        paths = {name: folder / Path(name).name for name in card.files}
        model = cls(card, {name: path.read_bytes() for name, path in paths.items() if path.is_file()}, version)
        for name, digest in card.files.items():
            if model.card.files.get(name) != digest:
                raise PickglassError(f"{folder / name} is missing or damaged: it does not match the card")
        model._content = content
        return model

    def save(self, folder: Path | str) -> None:
        check_replaceable(Path(folder))
        with replacing(Path(folder).resolve()) as draft:
            write_json(draft / CARD_FILE, {"id": self.id} | self._content)
            for name, content in self.files.items():
                (draft / name).write_bytes(content)

    def with_card(self, **changes: Any) -> "Model":
        """A model with other facts on its card, which shares this one's loaded head."""
        changed = Model(self.card.model_copy(update=changes), self.files)
        changed.head = self.head
        return changed

    @cached_property
    def id(self) -> str:
        return _identity(self._content)

    @cached_property
    def head(self) -> FinderHead | ClassifierHead:
        return load_head(self.card.head, self.card.head_settings, self.files)

    @property
    def stamp(self) -> ModelStamp:
        return ModelStamp(role=self.card.role, family=self.card.family, id=self.id, version=self.version)


def check_replaceable(folder: Path) -> None:
    """Saving replaces the whole folder, so it must hold nothing but an earlier model."""
    if not folder.exists():
        return
    try:
        own = {CARD_FILE, *json.loads((folder / CARD_FILE).read_bytes())["files"]}
    except (OSError, ValueError, LookupError, TypeError):
        own = set()
    if folder.is_file() or any(path.name not in own for path in folder.iterdir()):
        raise PickglassError(f"{folder} exists and holds more than a model; choose another folder")
