"""The commands of an installed machine. They run with only the service's libraries."""

import argparse
from pathlib import Path

from pickglass.errors import exit_on_error
from pickglass.factory.bundle import Bundle
from pickglass.factory.site import Site


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("control")
    parser.add_argument("--home", type=Path, required=True, help=argparse.SUPPRESS)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    install = commands.add_parser("install", prog="install.sh")
    install.add_argument("bundle", type=Path)
    install.add_argument("machine")
    install.add_argument("--frames", type=Path, help="good frames of this camera, in a folder for each style")
    install.add_argument("--force", action="store_true", help="install even if the models fail good frames")
    commands.add_parser("start", help="serve the current release").add_argument("--port", type=int)
    commands.add_parser("status", help="show the current release and its models")
    commands.add_parser("rollback", help="go back to the release before")
    commands.add_parser("backup", help="copy the records to one file").add_argument("file", type=Path)
    commands.add_parser("restore", help="put a backup in the records' place").add_argument("file", type=Path)
    return parser


def main() -> None:
    given = _parser().parse_args()
    site = Site(given.home.resolve())
    match given.command:
        case "install":
            print(*site.install(given.bundle, given.machine, given.frames, given.force), sep="\n")
        case "start":
            site.start(given.port)
        case "status":
            print(f"{site.station}, release {site.current.name}", *Bundle.read(site.current).in_words(), sep="\n")
        case "rollback":
            print(f"Release {site.roll_back()} is current again. Restart the service to use it")
        case "backup":
            print(f"Wrote {site.back_up(given.file)} rolls to {given.file}")
        case "restore":
            rolls, aside = site.restore(given.file)
            print(f"Restored {rolls} rolls." + (f" The records that were here are in {aside}" if aside else ""))


if __name__ == "__main__":
    with exit_on_error():
        main()
