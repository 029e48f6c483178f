"""A model's speed through its served Bento."""

import http.client
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path

import numpy as np

from pickglass.runtime.geometry import Image
from pickglass.runtime.images import encode_image
from pickglass.runtime.model import Model
from pickglass.serving.bento import build_bento

ENTRY_POINT = Path(__file__).parent.parent / "services" / "service.py"
SERVE = (
    "import sys; from pathlib import Path; from pickglass.serving.bento import become_server;"
    "become_server(Path(sys.argv[1], 'bento'), Path(sys.argv[1], 'home'), '127.0.0.1', int(sys.argv[2]))"
)
CLIENTS, WARM_UP_S, SECONDS = 2, 2, 5
FORM = {"Content-Type": "multipart/form-data; boundary=pickglass-frame"}


@contextmanager
def served(model: Path) -> Iterator[int]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as scratch:
        build_bento("benchmark", [Model.load(model)], ENTRY_POINT, Path(scratch, "bento"))
        with subprocess.Popen([sys.executable, "-c", SERVE, scratch, str(port)], stdout=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None and not _ready(port):
                    time.sleep(0.2)
                yield port
            finally:
                server.terminate()


def _ready(port: int) -> bool:
    with suppress(OSError):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    return False


def _form(frame: Image) -> bytes:
    head = b'--pickglass-frame\r\nContent-Disposition: form-data; name="image"; filename="frame.bmp"\r\n\r\n'
    return head + encode_image(frame, ".bmp") + b"\r\n--pickglass-frame--\r\n"


def http_speed(port: int, frames: Sequence[Image]) -> dict[str, float]:
    """Two clients, on the same cores as the service, post uncompressed frames of one size as form files."""
    bodies = [_form(frame) for frame in frames]

    def client(seconds: float) -> list[float]:
        connection, waits = http.client.HTTPConnection("127.0.0.1", port), []
        end = time.perf_counter() + seconds
        for body in cycle(bodies):
            if (start := time.perf_counter()) > end:
                break
            connection.request("POST", "/inspect", body, FORM)
            reply = connection.getresponse()
            content = reply.read()
            if reply.status != 200:
                sys.exit(f"the service answered {reply.status}: {content!r}")
            waits.append(time.perf_counter() - start)
        return waits

    with ThreadPoolExecutor(CLIENTS) as pool:
        for seconds in (WARM_UP_S, SECONDS):
            start = time.perf_counter()
            waits = np.concatenate(list(pool.map(client, [seconds] * CLIENTS)))
    pixels = len(waits) * frames[0].shape[0] * frames[0].shape[1]
    speed = pixels / 1e6 / (time.perf_counter() - start)
    return {"mpixels_per_s": round(speed, 1), "p99_ms": round(1000 * float(np.quantile(waits, 0.99)), 1)}
