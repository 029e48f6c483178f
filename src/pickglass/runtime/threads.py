"""The worker threads that the runtime shares. OpenCV and the engines release the GIL."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = int(os.environ.get("PICKGLASS_THREADS", 0)) or cv2.getNumberOfCPUs()

# Whole tiles on our threads beat a library's splitting of each small operation.
cv2.setNumThreads(1)
threadpool_limits(1, "blas")
# glibc hands a freed block back to the system, and faults in the next one, unless it has seen a larger block freed.
np.empty(8 << 20, np.uint8)
# The caller works too, which saves waking a thread.
_pool = ThreadPoolExecutor(max(CORES - 1, 1), thread_name_prefix="pickglass")
_frames_in_hand: list[None] = []


@contextmanager
def one_frame() -> Iterator[None]:
    """While there is a frame for each core, sharing out their tiles would only add waits."""
    _frames_in_hand.append(None)
    try:
        yield
    finally:
        _frames_in_hand.pop()


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if len(items) < 2 or max(len(_frames_in_hand), 1) >= CORES:
        return [work(item) for item in items]
    futures = [_pool.submit(work, item) for item in items[:-1]]
    own = {len(futures): work(items[-1])}
    for index in reversed(range(len(futures))):
        if futures[index].cancel():
            own[index] = work(items[index])
    return [own[index] if index in own else futures[index].result() for index in range(len(items))]
