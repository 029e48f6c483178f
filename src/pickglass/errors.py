"""Errors that a user can mend. They are shown as one message, with no traceback."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class PickglassError(Exception):
    """The message names what is wrong and, where it can, what to do."""


class ImageError(PickglassError):
    """An image that cannot be decoded."""


class TooLargeError(ImageError):
    """An image past a stated limit."""


def listing(items: Sequence[str], most: int = 20) -> str:
    """Indented lines for a message, cut short when there are many."""
    rest = [f"and {len(items) - most} more"] if len(items) > most else []
    return "".join(f"\n  {item}" for item in [*items[:most], *rest])


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except PickglassError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
