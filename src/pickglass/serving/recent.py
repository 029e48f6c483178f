"""The latest frames, in memory, so that an operator can point at a defect that the model passed."""

import threading
from collections import OrderedDict

from pickglass.serving.uploads import Upload

MOST_BYTES, MOST_FRAMES = 64 << 20, 2000


class Recent:
    def __init__(self) -> None:
        self._frames: OrderedDict[tuple[str, int], Upload] = OrderedDict()
        self._bytes, self._turn = 0, threading.Lock()

    def add(self, roll: str, number: int, upload: Upload) -> None:
        with self._turn:
            if self._frames.setdefault((roll, number), upload) is upload:
                self._bytes += len(upload.content)
            while len(self._frames) > MOST_FRAMES or (self._bytes > MOST_BYTES and len(self._frames) > 1):
                self._bytes -= len(self._frames.popitem(last=False)[1].content)

    def picture(self, roll: str, number: int) -> bytes | None:
        upload = self._frames.get((roll, number))
        return upload.as_file() if upload else None
