"""Choosing the subcommand, and turning its outcome into an exit status."""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence

from .. import __version__
from ..errors import InputError

_COMMANDS = ("demo", "segment", "follow-up", "cluster", "measure", "plan", "evaluate", "batch")
_REFUSED, _FAILED = 2, 1


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of all subcommands."""
    parser = argparse.ArgumentParser(
        prog="liverfuzzyseg",
        description="Segment the liver, its lesions and its vessels in CT by fuzzy clustering.",
        epilog="Research software, not a medical device.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _COMMANDS:
        module = importlib.import_module(f"{__package__}.{name.replace('-', '_')}")
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Return 0, or 2 for input that is refused, or 1 for any other failure."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log on Windows has a code page, which lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    args = build_parser().parse_args(arguments)
    try:
        args.run(args)
    except (InputError, OSError) as error:
        print(f"liverfuzzyseg: {error}", file=sys.stderr)
        return _REFUSED if isinstance(error, InputError) else _FAILED
    except KeyboardInterrupt:
        print("liverfuzzyseg: stopped.", file=sys.stderr)
        return _FAILED
    return 0
