"""Building a Bento, and starting one. BentoML runs in a process of its own, so that it uses the Bento's code."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import NoReturn

from pickglass.errors import PickglassError
from pickglass.files import checksum, replacing, write_json
from pickglass.runtime.model import Model
from pickglass.serving.contents import CONTENTS_FILE, Contents
from pickglass.serving.requirements import SERVICE_LIBRARIES, pinned, service_modules
from pickglass.workspace.code import code_hash, copy_code

BUILD = """
import sys, bentoml
name, version, archive = sys.argv[1:]
bentoml.build("service:service", name=name, version=version, build_ctx=".").export(archive)
"""


def _python(arguments: list[str], folder: Path, home: Path) -> None:
    environment = os.environ | {"BENTOML_HOME": str(home), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise PickglassError(f"BentoML failed: {done.stderr.strip()[-2000:]}")


def build_bento(line: str, models: Sequence[Model], entry_point: Path, target: Path) -> Contents:
    """Write the archive and its contents to the target folder, unless the same Bento is there."""
    stamps, requirements = [model.stamp for model in models], pinned(SERVICE_LIBRARIES)
    parts = [stamps, requirements, code_hash(*service_modules()), entry_point.read_text(encoding="utf-8")]
    contents = Contents(line=line, version=sha256(repr(parts).encode()).hexdigest()[:16], models=stamps)
    present = Contents.find(target)
    if present and present.tag == contents.tag and present.is_whole(target):
        return present
    with tempfile.TemporaryDirectory() as scratch, replacing(target) as draft:
        source = Path(scratch, "source")
        copy_code(service_modules(), source)
        shutil.copyfile(entry_point, source / "service.py")
        write_json(source / CONTENTS_FILE, contents)
        (source / "requirements.txt").write_text("\n".join(requirements) + "\n")
        for model in models:
            model.save(source / "models" / model.card.role)
        draft.mkdir()
        _python(["-c", BUILD, line, contents.version, str(draft / contents.archive)], source, Path(scratch, "home"))
        contents.sha256 = checksum(draft / contents.archive)
        write_json(draft / CONTENTS_FILE, contents)
    return contents


def imported(folder: Path, home: Path) -> tuple[Contents, Path]:
    """Unpack the folder's Bento into a BentoML store of its own under `home`, once."""
    contents = Contents.find(folder)
    if contents is None:
        raise PickglassError(f"{folder} holds no Bento yet; `pickglass status` says what to do")
    archive, store = contents.checked_archive(folder).absolute(), home.absolute() / str(contents.sha256)[:16]
    if not store.exists():
        with replacing(store) as draft:
            draft.mkdir()
            _python(["-m", "bentoml", "import", str(archive)], draft, draft)
    return contents, store


def become_server(folder: Path, home: Path, host: str, port: int) -> NoReturn:
    """Replace this process with BentoML, serving the Bento in the folder."""
    contents, store = imported(folder, home)
    command = [sys.executable, "-m", "bentoml", "serve", contents.tag, "--host", host, "--port", str(port)]
    # Left alone, glibc gives each thread an arena, and the service's memory creeps up as they fill.
    defaults = {"PICKGLASS_DATA": str(home.absolute() / "data"), "MALLOC_ARENA_MAX": "2"}
    os.chdir(store)
    os.execve(sys.executable, command, defaults | os.environ | {"BENTOML_HOME": str(store)})
