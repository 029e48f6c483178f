"""Keeping work bounded on large sets, with no randomness."""

from typing import Protocol, Self, TypeVar


class _Sliceable(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, part: slice, /) -> Self: ...


Items = TypeVar("Items", bound=_Sliceable)


def evenly(items: Items, most: int) -> Items:
    """Every n-th item, so that there are no more than `most`."""
    return items[:: len(items) // most + 1]
