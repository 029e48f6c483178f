"""Commands that make a workspace and look after its lines."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pickglass.errors import PickglassError

if TYPE_CHECKING:
    from pickglass.registry.versions import RegisteredModel

app = typer.Typer()
lines = typer.Typer(help="Add product lines, and fetch their past data.", no_args_is_help=True)
app.add_typer(lines, name="line")


class RoleName(StrEnum):
    finder = "finder"
    classifier = "classifier"


LineName = Annotated[str, typer.Argument(help="A line in params.yaml.")]
RoleOption = Annotated[RoleName | None, typer.Option(help="For a line with both roles. The default is the finder.")]
Port = Annotated[int, typer.Option(min=1, max=65535)]


@app.command()
def init(
    folder: Path, demo: Annotated[bool, typer.Option("--demo", help="Keep the synthetic demo lines.")] = False
) -> None:
    """Make a workspace, with git and DVC set up."""
    from pickglass.workspace.create import create_workspace

    create_workspace(folder, demo)
    typer.echo(f"Made a workspace. Next: cd {folder}, then {'dvc repro' if demo else 'pickglass line add NAME FOLDER'}")


@lines.command()
def add(
    name: str,
    folder: Annotated[Path, typer.Argument(help="One style's images, in any layout. It is copied.")],
    mm_per_pixel: Annotated[float | None, typer.Option(help="The camera's scale.")] = None,
) -> None:
    """Version a folder's images with DVC, and add the line to params.yaml."""
    from pickglass.workspace.create import add_line
    from pickglass.workspace.layout import Workspace

    count = add_line(Workspace.find(), name, folder, {} if mm_per_pixel is None else {"mm_per_pixel": mm_per_pixel})
    typer.echo(f"Added {name} with {count} images. Next: dvc repro")


@lines.command()
def checkout(line: LineName, version: int, role: RoleOption = None) -> None:
    """Fetch the images and splits that a registered version was made from, into a folder of their own."""
    from pickglass.workspace.checkout import check_out
    from pickglass.workspace.layout import Workspace

    folder = check_out(Workspace.find().paths(line), _registered(line, role), version)
    typer.echo(f"The data of version {version} is in {folder}")


@app.command()
def status() -> None:
    """Show each line's data, challenger, champion and Bento, and the next step."""
    from pickglass.workspace.layout import Workspace
    from pickglass.workspace.status import status as statuses

    found = statuses(Workspace.find())
    for line in found:
        typer.secho(line.line, bold=True)
        for title in ("data", "challenger", "champion", "bento", "next_step"):
            typer.echo(f"  {title.replace('_', ' '):<11} {getattr(line, title)}")
    if not found:
        typer.echo("There are no lines yet. Next: pickglass line add NAME FOLDER")


@app.command()
def ui(port: Port = 5000) -> None:
    """Start the MLflow UI on the workspace's store, on this machine only."""
    from pickglass.registry.store import Registry
    from pickglass.workspace.layout import Workspace

    registry = Registry(Workspace.find())
    if registry.server:
        typer.echo(f"This workspace uses the MLflow server at {registry.server}. Open that.")
        return
    typer.echo(f"Starting the MLflow UI on http://127.0.0.1:{port}/#/models")
    registry.become_ui(port)


@app.command()
def node(
    join: Annotated[str | None, typer.Option(help="The head's HOST:PORT. Without it, this node is the head.")] = None,
    host: Annotated[str, typer.Option(help="This machine's address, as the other nodes reach it.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The head's port.")] = 6379,
    cpus: Annotated[int | None, typer.Option(min=0, help="Cores for trials. The default is all.")] = None,
) -> None:
    """Run a node of a Ray cluster. Unlike `ray start`, it contacts nothing but the cluster."""
    from pickglass.training.cluster import run_node

    run_node(host, port, join, cpus)


def _registered(line: str, role: RoleName | None) -> "RegisteredModel":
    from pickglass.models.candidates import roles_of
    from pickglass.registry.store import Registry
    from pickglass.registry.versions import RegisteredModel
    from pickglass.workspace.layout import Workspace

    workspace = Workspace.find()
    roles = [name for name in roles_of(workspace.params.line(line)) if role in (None, name)]
    if not roles:
        raise PickglassError(f"{line} has no {role}")
    return RegisteredModel(Registry(workspace), line, roles[0])


@app.command()
def promote(
    line: LineName,
    version: int,
    role: RoleOption = None,
    override: Annotated[str | None, typer.Option(help="Your reason for using a version that failed the gate.")] = None,
) -> None:
    """Make a version the champion, as moving the alias in the MLflow UI does."""
    model = _registered(line, role)
    model.promote(version, override)
    typer.echo(f"Version {version} of {model.name} is the champion. Next: dvc repro")


@app.command()
def rollback(line: LineName, role: RoleOption = None) -> None:
    """Make the champion before this one the champion again."""
    model = _registered(line, role)
    typer.echo(f"Version {model.roll_back().number} of {model.name} is the champion again. Next: dvc repro")


@app.command()
def serve(line: LineName, port: Port = 3000) -> None:
    """Serve a line's Bento on this machine. POST /inspect takes the form file `image`."""
    from pickglass.serving.bento import become_server
    from pickglass.workspace.layout import Workspace

    workspace = Workspace.find()
    become_server(workspace.paths(line).bento, workspace.state / "serving" / line, "127.0.0.1", port)
