"""Starting or joining Ray, with no contact beyond the addresses that were asked for."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pickglass.errors import PickglassError
from pickglass.runtime.threads import CORES

LOCAL_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
SETTINGS = {
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
    # So that a relative path in params.yaml means the same in a trial.
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}


@contextmanager
def ray_running(address: str | None) -> Iterator[None]:
    """Ray reads these switches when it is imported, so import nothing of it before this."""
    os.environ.update(SETTINGS if address else SETTINGS | LOCAL_ONLY)
    import ray
    from ray._private.node import Node

    # The API server asks cloud metadata addresses about the machine, whatever the switches. Tune does not use it.
    Node.start_api_server = lambda *args, **kwargs: None  # type: ignore[method-assign]
    local: dict[str, Any] = {"num_cpus": CORES, "object_store_memory": 256 << 20, "include_dashboard": False}
    try:
        ray.init(address or "local", logging_level=logging.CRITICAL, log_to_driver=False, **({} if address else local))
    except ConnectionError as error:
        raise PickglassError(f"Ray at {address or 'this machine'} cannot be reached: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()
