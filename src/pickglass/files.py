"""Writing files so that an interruption never leaves half of one."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import file_digest
from pathlib import Path

from pydantic_core import to_jsonable_python

DRAFT = ".draft"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to make a file or folder at. It takes the target's place once it is whole."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}.", suffix=DRAFT, dir=target.parent) as scratch:
        draft = Path(scratch, target.name).absolute()
        yield draft
        if draft.is_dir() and target.is_dir():
            shutil.move(target, f"{draft}.old")
        draft.replace(target)


def clear_drafts(target: Path) -> None:
    """Remove what a killed process left of the target, and of anything in it. Nothing else may be writing there."""
    for draft in [*target.parent.glob(f".{target.name}.*{DRAFT}"), *target.rglob(f".*{DRAFT}")]:
        shutil.rmtree(draft, ignore_errors=True)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def write_json(path: Path, content: object) -> None:
    with replacing(path) as draft:
        text = json.dumps(to_jsonable_python(content), indent=1, ensure_ascii=False)
        draft.write_text(text + "\n", encoding="utf-8")
