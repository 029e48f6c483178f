"""Progress of long work, on standard error."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from pickglass.runtime.threads import CORES

Item = TypeVar("Item")
Result = TypeVar("Result")

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    console.print(message)


def tracked(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    return track(items, description, total=total, console=console, transient=console.is_terminal)


def tracked_map(work: Callable[[Item], Result], items: Sequence[Item], description: str) -> list[Result]:
    """Do the work for every item on all cores, keeping the order."""
    with ThreadPoolExecutor(CORES) as pool:
        return list(tracked(pool.map(work, items), description, len(items)))
