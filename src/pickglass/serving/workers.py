"""The threads that inspect, and the short queue before them."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastapi import Request

from pickglass.errors import PickglassError
from pickglass.runtime.threads import CORES, one_frame
from pickglass.serving.uploads import Pixels, Upload, uploaded

Result = TypeVar("Result")
MOST_FRAMES_AT_ONCE = max(8, 2 * CORES)


class OverloadError(PickglassError):
    """Nothing was recorded, and the frame may be sent again."""


class Workers:
    def __init__(self) -> None:
        # One more than the cores, so that a frame that waits for the disk leaves none idle.
        self.pool = ThreadPoolExecutor(CORES + 1, thread_name_prefix="frame")
        self._taken = 0

    async def run(self, request: Request, pixels: Pixels, work: Callable[[Upload], Result]) -> Result:
        """A frame that has no place is refused before its body is read."""
        if self._taken >= MOST_FRAMES_AT_ONCE:
            raise OverloadError(f"{MOST_FRAMES_AT_ONCE} frames are being inspected already; send this one again")
        self._taken += 1
        try:
            # Taking a frame in keeps a core busy too.
            with one_frame():
                upload = await uploaded(request, pixels)
            return await asyncio.wrap_future(self.pool.submit(work, upload))
        finally:
            self._taken -= 1
