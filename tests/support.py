"""Synthetic cloth, and a way to run the commands as a user does."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import httpx
import numpy as np
import pytest

from pickglass.config.preprocess import Preprocess
from pickglass.data.synthetic.camera import photograph
from pickglass.data.synthetic.cloth import weave_cloth
from pickglass.data.synthetic.defects import plant
from pickglass.runtime.card import Card
from pickglass.runtime.model import Model

ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def frame_of(style, seed, height=256, width=768, edges=True):
    """A frame of good cloth, and the box of the cloth's body."""
    rng = np.random.default_rng((99, seed))
    return photograph(weave_cloth(style, height, width, rng), rng, edges=edges)


def frame_with(kind, style, seed, **size):
    frame, body = frame_of(style, seed, **size)
    return frame, plant(frame, kind, np.random.default_rng(seed), strength=1.3, within=body.grown(-16)).box


def deepened(pixels, bits):
    """As a camera of so many bits would save them in a 16-bit file."""
    return np.round(pixels * (((1 << bits) - 1) / 255)).astype(np.uint16)


def marks(result, box):
    return any(defect.box.within(box).area for defect in result.defects)


def finder_with(head, family="texture"):
    """A model around a head made in a test, which sees the frame's own pixels."""
    preprocess = Preprocess(find_edges=False, light_px=0)
    facts = {"role": "finder", "family": family, "colour": False, "mm_per_pixel": None, "preprocess": preprocess}
    model = Model(Card(**facts, settings={}, head="", head_settings={}), {})
    model.head = head
    return model


def run(folder, *command, fails=False):
    """What the command printed. It must end as expected, and with no traceback."""
    done = subprocess.run(
        [str(part) for part in command],
        cwd=folder,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1500,
    )
    assert bool(done.returncode) == fails, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def needs(*programs):
    """CI installs every program, so there a missing one fails the test."""
    missing = [str(name) for name in programs if not shutil.which(name)]
    if not missing and "unshare" in programs and subprocess.run(["unshare", "--map-root-user", "true"]).returncode:
        missing = ["user namespaces"]
    if missing and "CI" not in os.environ:
        pytest.skip(f"needs {', '.join(missing)}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def started(folder, *command, log=None, **options):
    with log.open("w") if log else nullcontext() as output:
        process = subprocess.Popen(
            [*map(str, command)], cwd=folder, env=ENVIRONMENT, stdout=output, stderr=output, **options
        )
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


def until(condition, process, pause=0.2):
    """Wait for something that the process is to bring about."""
    deadline = time.monotonic() + 600
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, f"{process.args} did not get there"
        time.sleep(pause)


@contextmanager
def serving(folder, *command, ready):
    """A client of the server that the command starts on a free port."""
    port = free_port()
    with (
        started(folder, *command, "--port", port) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):
        until(lambda: answers(client, ready), server)
        yield client


def answers(client, path):
    try:
        return client.get(path).is_success
    except httpx.TransportError:
        return False
