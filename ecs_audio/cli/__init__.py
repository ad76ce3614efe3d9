"""The `ecs-audio` command. It uses only the public API."""

import argparse
import io
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from ecs_audio import CatalogueError, DeviceError, LoadError
from ecs_audio.cli import check, demo, devices, info, play
from ecs_audio.cli.text import complain

INTERRUPTED = 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ecs-audio", description="Game audio for the esper ECS.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser("demo", help="play a short scene of entities")
    command.add_argument("--output", type=Path, metavar="FILE", help="render a .wav, .flac or .ogg file instead")
    command.set_defaults(run=demo.run)

    command = commands.add_parser("play", help="play a file")
    command.add_argument("file", metavar="FILE")
    command.add_argument("--loop", action="store_true", help="repeat it, at its own loop points if it has any")
    command.add_argument("--device", help="an id or a name from `ecs-audio devices`")
    command.set_defaults(run=play.run)

    command = commands.add_parser("devices", help="list the playback and recording devices")
    command.set_defaults(run=devices.run)

    command = commands.add_parser("info", help="show the format, peak, loop points and seam of files")
    command.add_argument("files", nargs="+", metavar="FILE")
    command.add_argument(
        "--plot",
        nargs="?",
        type=Path,
        const=info.DEFAULT_PLOT,
        metavar="IMAGE",
        help="also draw each waveform and seam (default: %(const)s; needs the `plot` extra)",
    )
    command.set_defaults(run=info.run)

    command = commands.add_parser("check", help="check a catalogue and its files; the exit status is 1 on any fault")
    command.add_argument("catalogue", type=Path, metavar="CATALOGUE")
    command.add_argument("--root", type=Path, help="where its paths start (default: the working directory)")
    command.set_defaults(run=check.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(_parser().parse_args(argv))
    logging.basicConfig(format="%(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(arguments.pop("run")(**arguments))
    except KeyboardInterrupt:
        print()
        return INTERRUPTED
    except (CatalogueError, DeviceError, LoadError, OSError, ValueError) as error:
        complain(error)
        return 1
