"""The part of Slicer's command line that its test runner uses."""

import argparse
import sys
from pathlib import Path

from . import startup

parser = argparse.ArgumentParser(prog="Slicer", description=__doc__)
for flag in ("--no-splash", "--testing", "--no-main-window"):
    parser.add_argument(flag, action="store_true")
parser.add_argument("--additional-module-paths", nargs="+", type=Path, required=True)
parser.add_argument("--python-code", default="")
parser.add_argument("--python-script", type=Path)
options = parser.parse_args()

try:
    startup.start(
        [path.resolve() for path in options.additional_module_paths], main_window=not options.no_main_window
    )
    code = options.python_script.read_text() if options.python_script else options.python_code
    exec(
        code, {"__name__": "__main__", **{name: sys.modules[name] for name in ("ctk", "qt", "slicer", "vtk")}}
    )
except Exception:
    sys.excepthook(*sys.exc_info())
startup.stop()
found = sys.modules[f"{__package__}.problems"].take()
print(*found, sep="\n", end="", file=sys.stderr)
startup.leave(1 if found else 0)
