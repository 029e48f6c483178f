"""The worker threads that the runtime shares. OpenCV and the engines release the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = int(os.environ.get("PICKGLASS_THREADS", 0)) or cv2.getNumberOfCPUs()

# Whole tiles on our threads beat a library's splitting of each small operation.
cv2.setNumThreads(1)
threadpool_limits(1, "blas")
_pool = ThreadPoolExecutor(CORES, thread_name_prefix="pickglass")


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` must not call this again, or it could wait for its own thread."""
    if len(items) == 1 or CORES == 1:
        return [work(item) for item in items]
    return list(_pool.map(work, items))
