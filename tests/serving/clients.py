"""Starting a Bento, and sending it rolls."""

import sys
from contextlib import contextmanager

import psutil
from support import serving

from pickglass.runtime.images import encode_image

SERVE = """
import pathlib, sys
from pickglass.serving.bento import become_server
become_server(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), "127.0.0.1", int(sys.argv[-1]))
"""


@contextmanager
def served(bento, home, token=""):
    """A client, and the server's processes."""
    before = set(psutil.Process().children(recursive=True))
    command = ["env", f"PICKGLASS_TOKEN={token}", sys.executable, "-c", SERVE, bento, home]
    with serving(home, *command, ready="/readyz") as client:
        yield client, set(psutil.Process().children(recursive=True)) - before


def send_roll(client, roll, frames, **opening):
    client.post("/rolls", json={"id": roll, "mm_per_pixel": 0.25} | opening).raise_for_status()
    for number, frame in enumerate(frames):
        client.post(f"/rolls/{roll}/frames?number={number}", content=encode_image(frame)).raise_for_status()
    return client.get(f"/rolls/{roll}").json()
