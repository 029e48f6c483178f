"""Writing files so that an interruption never leaves half of one."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import file_digest
from pathlib import Path

from pydantic_core import to_jsonable_python


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to make a file or folder at. It takes the target's place once it is whole."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
        draft = Path(scratch, target.name).absolute()
        yield draft
        if draft.is_dir() and target.is_dir():
            shutil.move(target, f"{draft}.old")
        draft.replace(target)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def write_json(path: Path, content: object) -> None:
    with replacing(path) as draft:
        text = json.dumps(to_jsonable_python(content), indent=1, ensure_ascii=False)
        draft.write_text(text + "\n", encoding="utf-8")
