"""One machine's installation: its releases, the one that is current, and the records that outlive them all."""

import fcntl
import os
import secrets
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from pickglass.errors import PickglassError, listing
from pickglass.factory.bundle import CHECKSUMS_FILE, Bundle, bento_folder
from pickglass.factory.trial import trials
from pickglass.files import checksum, replacing
from pickglass.rolls.database import RECORDS_FILE, copy_records
from pickglass.rolls.roll import now
from pickglass.serving.bento import become_server, imported


@dataclass(frozen=True)
class Site:
    home: Path

    @property
    def records(self) -> Path:
        return self.home / "data" / RECORDS_FILE

    @property
    def current(self) -> Path:
        return (self.home / "current").resolve()

    @property
    def station(self) -> str:
        """factory/machine"""
        return (self.home / "station").read_text().strip()

    def install(self, source: Path, machine: str, frames: Path | None, force: bool) -> list[str]:
        """Make the bundle current, unless its models fail this camera's good frames. Returns what to tell the user."""
        bundle, upgrading = Bundle.read(source), self.current.is_dir()
        settings, station = bundle.factory.machine(machine), f"{bundle.name}/{machine}"
        if upgrading and self.station != station:
            raise PickglassError(f"{self.home} holds {self.station} and its records; give {station} another folder")
        results = trials(source, machine, self.records, frames)
        if not force and not all(trial.passed for trial in results):
            failed = listing([str(trial) for trial in results if not trial.passed])
            raise PickglassError(f"nothing was changed, as the new models fail good cloth (--force overrides):{failed}")
        release = self.home / "releases" / checksum(source / CHECKSUMS_FILE)[:12]
        with replacing(release) as draft:
            shutil.copytree(source, draft, ignore=shutil.ignore_patterns("wheels"))
            (draft / "python").write_text(sys.executable)
        imported(bento_folder(release, bundle.host.line), self.home / "bentoml")
        self._put("station", station.encode(), 0o644)
        self._put("control", (release / "control").read_bytes(), 0o755)
        said = [str(trial) for trial in results]
        if not settings.on_loopback and not (self.home / "token").exists():
            self._put("token", secrets.token_urlsafe(24).encode(), 0o600)
            said.append(f"Callers need the token in {self.home / 'token'}")
        self._switch_to(release)
        step = "Restart the service to use it" if upgrading else f"Start it with: {self.home / 'control'} start"
        return [*said, f"Release {release.name} of {station} is installed. {step}"]

    def roll_back(self) -> str:
        previous = (self.home / "previous").resolve()
        if not previous.is_dir():
            raise PickglassError(f"{self.home} has no earlier release to go back to")
        self._switch_to(previous)
        return previous.name

    def start(self, port: int | None) -> NoReturn:
        release, name = self.current, self.station.partition("/")[2]
        bundle = Bundle.read(release)
        machine = bundle.factory.machine(name)
        if (self.home / "token").exists():
            os.environ["PICKGLASS_TOKEN_FILE"] = str(self.home / "token")
        elif not machine.on_loopback and not os.environ.get("PICKGLASS_TOKEN"):
            raise PickglassError(f"listening on {machine.host} needs a token; put one in {self.home / 'token'}")
        os.set_inheritable(self._lock(), True)
        os.environ.pop("PYTHONPATH", None)
        os.environ.update(
            PICKGLASS_BUNDLE=str(release), PICKGLASS_MACHINE=name, PICKGLASS_DATA=str(self.records.parent)
        )
        bento = bento_folder(release, bundle.host.line)
        become_server(bento, self.home / "bentoml", machine.host, port or machine.port)

    def back_up(self, target: Path) -> int:
        if target.exists():
            raise PickglassError(f"{target} exists; give the backup a new name")
        return copy_records(self.records, target)

    def restore(self, backup: Path) -> tuple[int, Path | None]:
        """The number of rolls, and where the records that were there have gone."""
        lock = self._lock()
        checked = self.records.with_suffix(".restored")
        rolls, aside = copy_records(backup, checked), None
        if present := list(self.records.parent.glob(f"{RECORDS_FILE}*")):
            aside = Path(tempfile.mkdtemp(prefix=f"replaced-{now():%Y%m%d}-", dir=self.records.parent))
            for file in present:
                file.rename(aside / file.name)
        checked.rename(self.records)
        os.close(lock)
        return rolls, aside

    def _lock(self) -> int:
        descriptor = os.open(self.home / "lock", os.O_CREAT | os.O_RDWR)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PickglassError(f"the service in {self.home} is running; stop it first") from None
        return descriptor

    def _put(self, name: str, content: bytes, mode: int) -> None:
        with replacing(self.home / name) as draft:
            draft.write_bytes(content)
            draft.chmod(mode)

    def _switch_to(self, release: Path) -> None:
        links = {"previous": self.current} if self.current.is_dir() and self.current != release.resolve() else {}
        for name, target in (links | {"current": release}).items():
            draft = self.home / f".{name}"
            draft.unlink(missing_ok=True)
            draft.symlink_to(Path("releases", target.name))
            draft.replace(self.home / name)
