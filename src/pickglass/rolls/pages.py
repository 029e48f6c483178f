"""A report as a printable page and as CSV."""

import csv
import io
from base64 import b64encode
from collections.abc import Callable, Iterator
from math import ceil
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pickglass.rolls.report import Report

TEMPLATES = Path(__file__).parent / "assets"
MOST_STRIPS = 10
STRIP_LENGTHS_M = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)
# The last strip may run over by this share, so that a roll of 100.2 m gets no strip for its last 0.2 m.
OVERRUN = 0.02
DEFECT_COLUMNS = ("id", "along_m", "across_mm", "length_mm", "width_mm", "class", "points", "status", "found_as")


class Strips(NamedTuple):
    """The map shows the roll cut into strips that lie one under another."""

    length_m: float
    rows: int

    @classmethod
    def of(cls, roll_m: float, most: int = MOST_STRIPS) -> "Strips":
        length = next((length for length in STRIP_LENGTHS_M if roll_m <= length * (most + OVERRUN)), roll_m / most)
        return cls(length, max(ceil(roll_m / length - OVERRUN), 1))

    def parts(self, along_m: float, length_m: float) -> Iterator[tuple[int, float, float]]:
        """Each strip that a length lies in, with its start and size there as shares of the strip."""
        start, end = along_m / self.length_m, (along_m + length_m) / self.length_m
        first = min(int(start), self.rows - 1)
        for row in range(first, min(max(ceil(end), first + 1), self.rows)):
            begins, room = max(start - row, 0), 1 + OVERRUN * (row == self.rows - 1)
            yield row, begins, min(end - row, room) - begins


def environment(*folders: Path) -> Environment:
    pages = Environment(loader=FileSystemLoader([*folders, TEMPLATES]), autoescape=True, undefined=StrictUndefined)
    pages.globals["strips_of"] = Strips.of
    pages.filters["figure"] = lambda value, digits=2: f"{round(value, digits):,.10g}"
    pages.filters["words"] = lambda name: name.replace("_", " ")
    pages.filters["utc"] = lambda moment: f"{str(moment)[:19].replace('T', ' ')} UTC"
    return pages


def as_html(report: Report, crop: Callable[[int], bytes | None]) -> str:
    """One file that needs nothing else."""

    def picture(mark: int) -> str | None:
        return f"data:image/jpeg;base64,{b64encode(content).decode()}" if (content := crop(mark)) else None

    return environment().get_template("report.html").render(report=report, picture=picture)


def as_csv(report: Report) -> str:
    """A row for the roll, then one for each defect and for each length that was narrow or not inspected."""
    text = io.StringIO()
    columns = ["roll", "revision", "row", *DEFECT_COLUMNS, "verdict", "provisional", "points_per_100", "detail"]
    writer = csv.DictWriter(text, [*columns, "area_unit", "style", "models"], extrasaction="ignore")
    whole = report.model_dump(exclude={"id", "defects", "reviews"}) | {"row": "roll", "along_m": 0}
    whole |= {"length_mm": round(report.length_m * 1000, 1), "detail": " ".join(report.reasons + report.doubts)}
    rows = [whole | {"models": " ".join(stamp.id for stamp in report.models)}]
    rows += [defect.model_dump() | {"row": "defect"} for defect in report.defects]
    for kind, lengths in (("uninspected", report.uninspected), ("narrow", report.narrow)):
        rows += [
            {"row": kind, "along_m": part.along_m, "length_mm": round(part.length_m * 1000, 1), "detail": part.cause}
            for part in lengths
        ]
    writer.writeheader()
    for row in rows:
        cells = row | {"roll": report.id, "revision": report.revision}
        writer.writerow({column: _inert(value) for column, value in cells.items()})
    # The byte order mark tells a spreadsheet that this is UTF-8.
    return "\ufeff" + text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
