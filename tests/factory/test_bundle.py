import shutil
import sys
from pathlib import Path

import pytest
from rolls.builders import cloth_frames
from serving.clients import send_roll
from support import run, serving

from pickglass.config.factory import Factory
from pickglass.config.params import read_yaml
from pickglass.errors import PickglassError
from pickglass.factory.packing import Style, write_bundle
from pickglass.factory.wheels import locked_libraries
from pickglass.runtime.model import Model

SERVICES = Path(__file__).parents[2] / "services"
NORTH = {
    "lines": {"plain": None, "strict": {"grading": {"limit": 20}}},
    "machines": {
        "table": {"camera": {"mm_per_pixel": 0.25}},
        "far": {"host": "0.0.0.0", "camera": {"mm_per_pixel": 0.2}},
    },
    "grading": {"units": "imperial", "limit": 30},
}


@pytest.fixture(scope="module")
def model(finder_folder):
    return Model.load(finder_folder)


def bundled(out, factory, **models):
    styles = {line: Style([model]) for line, model in models.items()}
    write_bundle("north", Factory.model_validate(factory), styles, SERVICES / "service.py", out, wheel_cache=None)
    return out


@pytest.fixture(scope="module")
def bundle(model, tmp_path_factory):
    out = tmp_path_factory.mktemp("bundle") / "it's $north"
    return bundled(out, NORTH, plain=model, strict=model.with_card(threshold=0.99))


def install(bundle, home, machine="table", fails=False):
    return run(home.parent, "env", f"PYTHON={sys.executable}", bundle / "install.sh", machine, home, fails=fails)


def test_a_machine_is_installed_upgraded_rolled_back_and_restored(bundle, model, style, tmp_path):
    home, frames = tmp_path / "my machine", cloth_frames(style, 6, [(300, 1100, 24, 24)])
    control, one_line = home / "control", NORTH | {"lines": {"plain": None}}
    start = ["env", f"PYTHON={sys.executable}", bundle / "start.sh", "table", home]
    with serving(tmp_path, *start, ready="/readyz") as client:
        first, strict = (send_roll(client, line, frames[:5], style=line) for line in ("plain", "strict"))
        assert (first["limit_per_100"], strict["limit_per_100"], strict["area_unit"]) == (30, 20, "yd²")
        assert first["models"][0]["id"] == model.id != strict["models"][0]["id"]
        assert client.post("/rolls", json={"id": "x", "style": "satin"}).status_code == 404
        assert client.post("/rolls", json={"id": "x", "style": "plain", "mm_per_pixel": 0.26}).status_code == 409
        assert "2 rolls" in run(tmp_path, control, "backup", "rolls.backup")
        assert "stop it first" in run(tmp_path, control, "restore", "rolls.backup", fails=True)

    before = run(tmp_path, control, "status")
    jumpy = bundled(tmp_path / "next", one_line, plain=model.with_card(threshold=0.2))
    assert "plain: passed 0 of 4 good frames" in install(jumpy, home, fails=True)
    assert run(tmp_path, control, "status") == before
    better = model.with_card(threshold=1.01)
    assert "plain: passed 4 of 4 good frames" in install(bundled(tmp_path / "next", one_line, plain=better), home)
    with serving(tmp_path, control, "start", ready="/readyz") as client:
        # The roll that was open goes on with the model that began it.
        receipt = client.post("/rolls/plain/frames?width=768&height=256", content=frames[5].tobytes()).json()
        assert (receipt["frame"], receipt["models"]) == (5, first["models"])
        assert send_roll(client, "new", frames[:1])["models"][0]["id"] == better.id

    run(tmp_path, control, "rollback")
    assert run(tmp_path, control, "status") == before
    assert "Restored 2 rolls" in run(tmp_path, control, "restore", "rolls.backup")
    with serving(tmp_path, control, "start", ready="/readyz") as client:
        assert client.get("/rolls/plain").json() == first
    assert "give north/far another folder" in install(bundle, home, "far", fails=True)


def test_a_machine_beyond_loopback_gets_a_token_and_does_not_start_without_it(bundle, tmp_path):
    install(bundle, home := tmp_path / "far", "far")
    assert (home / "token").stat().st_mode & 0o777 == 0o600
    (home / "token").unlink()
    assert "needs a token" in run(tmp_path, home / "control", "start", fails=True)


def test_a_damaged_bundle_is_not_installed(bundle, tmp_path):
    copy = shutil.copytree(bundle, tmp_path / "copy")
    (copy / "bentos" / "strict" / "strict.bento").write_bytes(b"")
    assert "strict.bento: FAILED" in install(copy, tmp_path / "home", fails=True)
    assert not (tmp_path / "home").exists()


def test_each_machine_has_a_unit_and_a_compose_service(bundle):
    assert "/opt/pickglass/north-far/control start" in (bundle / "systemd" / "pickglass-north-far.service").read_text()
    service = read_yaml(bundle / "compose.yaml")["services"]["table"]
    assert service["ports"] == [{"host_ip": "127.0.0.1", "published": "3000", "target": 3000}]
    assert service["image"] in (bundle / "containerize.sh").read_text()


def test_the_libraries_are_complete_and_light():
    names = {library.partition("==")[0] for library in locked_libraries()}
    assert {"bentoml", "starlette", "jinja2", "rich"} <= names and not names & {"torch", "mlflow", "ray", "pandas"}


def test_a_camera_that_cannot_be_matched_and_a_folder_with_other_files_are_refused(model, tmp_path):
    for scale, cause in ((0.1, "machine table cannot inspect plain"), (None, "has no scale")):
        with pytest.raises(PickglassError, match=cause):
            bundled(tmp_path / "out", NORTH, plain=model.with_card(mm_per_pixel=scale))
    (tmp_path / "notes.txt").touch()
    with pytest.raises(PickglassError, match="holds more than a bundle"):
        bundled(tmp_path, NORTH, plain=model)


@pytest.mark.parametrize("path", sorted(SERVICES.glob("*.yaml")), ids=lambda path: path.stem)
def test_the_demo_factories_stay_on_loopback(path):
    assert all(machine.on_loopback for machine in Factory.model_validate(read_yaml(path)).machines.values())
