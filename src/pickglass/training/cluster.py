"""Starting or joining Ray, with no contact beyond the addresses that were asked for."""

import logging
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import psutil

from pickglass.errors import PickglassError
from pickglass.privacy import is_loopback
from pickglass.runtime.threads import CORES

# Despite its name, 0 keeps Ray to one machine on Linux too.
CLUSTER_SWITCH = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
SETTINGS = {
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
    # So that a relative path in params.yaml means the same in a trial.
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}
ANSWER_SECONDS = 5
NEEDS_TOKEN = "Ray at {} needs its token, in RAY_AUTH_TOKEN or ~/.ray/auth_token"
SWEEP = """
import contextlib, psutil, sys
processes = [each for each in psutil.process_iter() if str(each.pid) in sys.argv[1:]]
sys.stdin.read()
for process in processes:
    with contextlib.suppress(psutil.Error):
        process.kill()
"""


def _configure(local: bool) -> None:
    """Ray reads these switches when it is imported, so import nothing of it before this."""
    os.environ.update(SETTINGS | {CLUSTER_SWITCH: "0" if local else "1"})
    from ray._private.node import Node

    # The API server asks cloud metadata addresses about the machine, whatever the switches. Tune does not use it.
    Node.start_api_server = lambda *args, **kwargs: None  # type: ignore[method-assign]


def _check_answers(address: str) -> None:
    """Ray itself keeps trying for many minutes."""
    try:
        head = urlsplit(f"//{address}")
        socket.create_connection((head.hostname, head.port or 0), ANSWER_SECONDS).close()
    except (OSError, ValueError) as error:
        raise PickglassError(f"Ray at {address} cannot be reached: {error}") from None


def _descendants() -> set[int]:
    return {process.pid for process in psutil.Process().children(recursive=True)}


@contextmanager
def ray_running(address: str | None) -> Iterator[None]:
    _configure(local=not address or is_loopback(address.rpartition(":")[0]))
    import ray

    if address:
        _check_answers(address)
    before = _descendants()
    local: dict[str, Any] = {"num_cpus": CORES, "object_store_memory": 256 << 20, "include_dashboard": False}
    try:
        ray.init(address or "local", logging_level=logging.CRITICAL, log_to_driver=False, **({} if address else local))
    except ray.exceptions.AuthenticationError:
        raise PickglassError(NEEDS_TOKEN.format(address)) from None
    except ConnectionError as error:
        advice = f"; this machine must be one of its nodes: pickglass node --join {address} --cpus 0" * bool(address)
        raise PickglassError(f"Ray cannot be used: {error}{advice}") from None
    # Ray's agents outlive a killed driver by a minute. The sweeper's input closes however this process ends.
    sweeper = [sys.executable, "-c", SWEEP, *map(str, _descendants() - before)]
    with subprocess.Popen(sweeper, stdin=subprocess.PIPE, start_new_session=True):
        try:
            yield
        finally:
            ray.shutdown()


def run_node(host: str, port: int, join: str | None, cpus: int | None) -> None:
    """`ray start`, in the foreground and without its API server."""
    _configure(local=False)
    from ray._private import services
    from ray.exceptions import AuthenticationError
    from ray.scripts.scripts import start

    # Even when it is given, Ray finds the machine's address by way of a public one.
    services.get_node_ip_address = lambda address=None: host
    # Ray is imported by now, so this reaches only the node's helpers, which would do the same.
    os.environ[CLUSTER_SWITCH] = "0"
    if join:
        _check_answers(join)
    role = [f"--address={join}"] if join else ["--head", f"--port={port}", "--include-dashboard=false"]
    try:
        start.main([*role, f"--node-ip-address={host}", f"--num-cpus={CORES if cpus is None else cpus}", "--block"])
    except AuthenticationError:
        raise PickglassError(NEEDS_TOKEN.format(join)) from None
