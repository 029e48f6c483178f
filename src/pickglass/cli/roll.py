"""The command that grades a roll with no service."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pickglass.rolls.report import Report

app = typer.Typer()


@app.command()
def roll(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    frames: Annotated[Path, typer.Argument(help="A folder of frames, or a video. The roll runs down the frames.")],
    mm_per_pixel: Annotated[float, typer.Option(help="The camera's scale.")],
    mm_per_pixel_along: Annotated[float | None, typer.Option(help="The scale along the roll, if it differs.")] = None,
    overlap_px: Annotated[int, typer.Option(help="The rows that a frame shares with the one before.")] = 0,
    width_mm: Annotated[float | None, typer.Option(help="The roll's width. The default is to measure it.")] = None,
    length_m: Annotated[
        float | None, typer.Option(help="Its length by the counter, to show frames lost at the end.")
    ] = None,
    grading: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A grading setting: units=imperial.")
    ] = None,
    classifier: Annotated[Path | None, typer.Option(help="A classifier to name the defects.")] = None,
    gaps: Annotated[bool, typer.Option(help="Take a number that the file names skip for a missing frame.")] = True,
    watch: Annotated[bool, typer.Option("--watch", help="Go on as a camera adds frames, until Ctrl-C.")] = False,
    idle_seconds: Annotated[
        float, typer.Option(min=0, help="Close a watched roll after this long with no frame.")
    ] = 600,
    json: Annotated[Path | None, typer.Option(help="Write the report here.")] = None,
    html: Annotated[Path | None, typer.Option(help="Write a printable report here.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write a table here.")] = None,
) -> None:
    """Inspect a roll and grade it by the four-point system. The exit status is 0 whatever the verdict."""
    from pickglass.config.params import parse_value
    from pickglass.config.strict import naming_mistakes
    from pickglass.files import replacing
    from pickglass.progress import say
    from pickglass.rolls.offline import OfflineRoll
    from pickglass.rolls.pages import as_csv, as_html
    from pickglass.rolls.roll import Closing, Header
    from pickglass.runtime.inspector import Inspector

    inspector = Inspector.load(*filter(None, [model, classifier]))
    given = {
        "id": frames.resolve().name,
        "style": model.resolve().name,
        "camera": {"mm_per_pixel": mm_per_pixel, "mm_per_pixel_along": mm_per_pixel_along, "overlap_px": overlap_px},
        "stated_width_mm": width_mm,
        "grading": {key: parse_value(value) for key, _, value in (item.partition("=") for item in grading or [])},
        "models": inspector.stamps,
        "trained_mm_per_pixel": inspector.card.mm_per_pixel,
        "depth": inspector.card.depth,
    }
    with naming_mistakes("the command line"):
        header = Header.model_validate(given)
        Closing(length_m=length_m)
    offline = OfflineRoll(header, inspector, names_count=gaps)

    def written(report: "Report") -> "Report":
        forms = [
            (json, lambda: report.model_dump_json(indent=1)),
            (html, lambda: as_html(report, offline.crops.get)),
            (csv, lambda: as_csv(report)),
        ]
        for path, text in forms:
            if path:
                with replacing(path) as draft:
                    draft.write_bytes(text().encode())
        return report

    if watch:
        with suppress(KeyboardInterrupt):
            say(f"Watching {frames}. Ctrl-C closes the roll.")
            for _ in offline.watch(frames, idle_seconds):
                say(_in_brief(written(offline.report(None))))
        offline.take_the_rest(frames)
    else:
        offline.read(frames)
    _show(written(offline.report(Closing(length_m=length_m))))


def _in_brief(report: "Report") -> str:
    return f"{report.length_m:g} m × {report.width_mm:.0f} mm, {len(report.defects)} defects, {report.points} points"


def _show(report: "Report") -> None:
    from pickglass.errors import listing

    rows = [
        f"{defect.along_m:9.3f} m {defect.across_mm:6.0f} mm across  {defect.length_mm:g} × {defect.width_mm:g} mm "
        f"{defect.label}, {defect.points} pt"
        for defect in report.defects
    ]
    rows += [f"{gap.along_m:9.3f} m  {gap.length_m:g} m not inspected: {gap.cause}" for gap in report.uninspected]
    typer.echo(_in_brief(report) + listing(rows, most=50))
    rate = (
        f"{report.points_per_100:g} points per 100 {report.area_unit}"
        if report.points_per_100 is not None
        else "no grade"
    )
    typer.echo(
        f"{report.verdict}{' (provisional)' * report.provisional}: {rate}, limit {report.limit_per_100:g}", nl=False
    )
    typer.echo(listing(report.reasons + report.doubts + report.notes))
