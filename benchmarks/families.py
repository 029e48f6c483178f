"""The five published methods on real cloth: trains each with its ablation, and prints the table."""

from pathlib import Path
from typing import Annotated

import heat_families
import labelled_families
import typer
from common import keep
from rich.console import Console
from rich.table import Table

RUNNERS = {family: module.run for module in (heat_families, labelled_families) for family in module.DATA}
SHOWN = ("windows_found", "windows_flagged", "windows_found_at_10_percent", "pixel_ap", "dice", "map50", "macro_f1")


def main(
    data: Annotated[Path, typer.Argument(help="The folder that holds aitex-00 and the other sets.")],
    families: Annotated[list[str] | None, typer.Option("--family", help="Only these.")] = None,
    work: Path = Path("build/benchmarks"),
) -> None:
    table = Table("Family", "Data", "Variant", "Measured", "Target", "Training, CPU s", "Mpixel/s")
    for family in families or RUNNERS:
        rows = RUNNERS[family](family, data, work)
        keep(family, rows)
        for row in rows:
            measured = ", ".join(f"{name} {row['measures'][name]:.3f}" for name in SHOWN if name in row["measures"])
            costs = (f"{row['train_cpu_s']:.0f}", f"{row['mpixels_per_s']:.1f}")
            table.add_row(family, row["data"], row["variant"], measured, row["target"], *costs)
    Console().print(table)


if __name__ == "__main__":
    typer.run(main)
