"""Commands that need no workspace: learn and inspect."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from pickglass.errors import PickglassError

app = typer.Typer()


@app.command()
def learn(
    folder: Annotated[Path, typer.Argument(help="Images in any layout. A test folder is never read.")],
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    family: Annotated[str, typer.Option(help="The model family.")] = "texture",
    preset: Annotated[str | None, typer.Option(help="Named settings, such as paper.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting of the family, or of a line: augment.flip=no."),
    ] = None,
    mm_per_pixel: Annotated[float | None, typer.Option(help="The camera's scale.")] = None,
) -> None:
    """Fit one model from a folder, with no workspace."""
    from rich.progress import Progress

    from pickglass.config.line import Line
    from pickglass.config.params import parse_value
    from pickglass.config.strict import naming_mistakes
    from pickglass.progress import console
    from pickglass.runtime.model import check_replaceable
    from pickglass.training.learn import learn as learn_model

    settings: dict[str, Any] = {}
    given: dict[str, Any] = {"mm_per_pixel": mm_per_pixel}
    for change in changes or []:
        key, equals, value = change.partition("=")
        if not equals:
            raise PickglassError(f"--set takes KEY=VALUE, not '{change}'")
        section, _, inner = key.partition(".")
        if inner:
            given.setdefault(section, {})[inner] = parse_value(value)
        else:
            (given if key in Line.model_fields else settings)[key] = parse_value(value)
    with naming_mistakes("the command line"):
        line = Line.model_validate(given | {"candidates": [{"family": family, "preset": preset, "settings": settings}]})
    check_replaceable(out)
    with Progress(console=console, transient=True) as progress:
        task = progress.add_task(f"Fitting {family}", total=1)
        model = learn_model(folder, line, lambda done, _: progress.update(task, completed=done)).model
    model.save(out)
    typer.echo(f"Wrote {family} model {model.id} to {out}.")
    if model.card.calibration:
        typer.echo(model.card.calibration.in_words())


@app.command()
def inspect(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    paths: Annotated[list[Path], typer.Argument(help="Images, or folders of images.")],
    json: Annotated[Path | None, typer.Option(help="Write every result to this file.")] = None,
    maps: Annotated[Path | None, typer.Option(help="Write a .npy heat map for each image here.")] = None,
    overlays: Annotated[Path | None, typer.Option(help="Write a marked picture of each image here.")] = None,
    classifier: Annotated[Path | None, typer.Option(help="A classifier to name the defects.")] = None,
) -> None:
    """Inspect images. The exit status is 1 if any could not be read, whatever the verdicts."""
    from pickglass.files import write_json
    from pickglass.runtime.batch import inspect_files
    from pickglass.runtime.inspector import Inspector

    records = inspect_files(Inspector.load(*filter(None, [model, classifier])), paths, maps, overlays)
    for record in records:
        notes = [f"{defect['class']} at {defect['box']}" for defect in record["defects"][:3]]
        notes += [f"{len(record['defects']) - 3} more"] * (len(record["defects"]) > 3)
        notes += [finding["detail"] for finding in record["findings"]]
        typer.echo(f"{record['verdict']:<10} {record['image']}  {'; '.join(notes)}".rstrip())
    if json:
        write_json(json, records)
    verdicts = Counter(record["verdict"] for record in records)
    typer.echo(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    if verdicts["unreadable"]:
        raise PickglassError(f"{verdicts['unreadable']} of {len(records)} images could not be read")
