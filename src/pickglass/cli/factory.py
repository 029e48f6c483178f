"""Commands that send models to a factory, and bring its reviews back."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def deploy(
    factory: Annotated[str, typer.Argument(help="The name of a YAML file in services/.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    wheels: Annotated[bool, typer.Option(help="Include the libraries. Containers do not need them.")] = True,
) -> None:
    """Write a factory's bundle, which installs with no network."""
    from pickglass.factory.deploy import deploy as write
    from pickglass.workspace.layout import Workspace

    bundle = write(Workspace.find(), factory, out, wheels=wheels)
    typer.echo("\n".join([f"Wrote the bundle for {bundle.name} to {out}.", *bundle.in_words()]))
    typer.echo(f"Next: copy it to each machine, and run ./install.sh {'|'.join(bundle.factory.machines)}")


@app.command()
def feedback(
    backups: Annotated[list[Path], typer.Argument(help="Files that a machine's `control backup` wrote.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count the regions and draw their sheet.")] = False,
) -> None:
    """Bring the regions that operators reviewed into their lines' data."""
    from pickglass.factory.feedback import bring_in
    from pickglass.workspace.layout import Workspace

    intakes = bring_in(Workspace.find(), backups, dry_run=dry_run)
    for intake in intakes:
        pointer = intake.paths.data_pointer.relative_to(intake.paths.root)
        typer.echo(
            f"{intake.paths.name}: {intake.good} good and {intake.labelled} labelled regions of {intake.rolls} rolls"
        )
        if intake.left_out:
            typer.echo(
                f"  {intake.left_out} left out: the frame was not kept, is bad all over, or has unreviewed alarms"
            )
        if intake.pictures:
            typer.echo(f"  Look over: {intake.sheet}")
        if not dry_run:
            typer.echo(f"  Undo:      git restore {pointer} && dvc checkout --force {pointer}")
    typer.echo("Next: dvc repro" if intakes and not dry_run else "No data was changed.")
