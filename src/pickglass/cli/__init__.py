"""The `pickglass` command. Each command imports what it needs when it runs, so that all start quickly."""

import typer

from pickglass.cli import factory, models, roll, workspace
from pickglass.errors import exit_on_error

app = typer.Typer(
    help="Fabric inspection, from a folder of cloth images to a service at line speed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (workspace, factory, models, roll):
    app.add_typer(group.app)


def main() -> None:
    with exit_on_error():
        app()
